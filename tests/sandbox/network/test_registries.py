import asyncio

from hookline.sandbox.network.outside import Target
from hookline.sandbox.network.package_managers import Registry
from hookline.sandbox.network.registries import RegistryHosts

FILES = Target("files.example", 443)


def test_a_command_that_is_stopped_does_not_spoil_the_look_up_for_the_next():
    async def scenario():
        asked, may_answer = asyncio.Event(), asyncio.Event()

        async def index(reader, writer):
            await reader.readuntil(b"\r\n\r\n")
            asked.set()
            await may_answer.wait()
            writer.write(b'HTTP/1.0 200 OK\r\n\r\n<a href="https://files.example/pip.whl">')
            writer.close()

        async with await asyncio.start_server(index, "127.0.0.1") as server:
            port = server.sockets[0].getsockname()[1]
            hosts = RegistryHosts([Registry("python", f"http://127.0.0.1:{port}/simple")], {})
            assert await hosts.includes(Target("127.0.0.1", port))
            stopped = asyncio.create_task(hosts.includes(FILES))
            await asked.wait()
            stopped.cancel()
            await asyncio.wait([stopped])
            may_answer.set()
            return await hosts.includes(FILES)

    assert asyncio.run(scenario())
