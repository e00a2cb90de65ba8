import unittest

from prices import total


class TotalTest(unittest.TestCase):
    def test_adds_every_price(self):
        assert total([1, 2, 3]) == 6
