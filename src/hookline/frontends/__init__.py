"""The ways in: each shows events and answers requests, and knows nothing beneath the API."""
