def pytest_collection_modifyitems(items):
    """Puts the tests that compile the library first, so that a parallel run does not end on one."""
    slow = ("test_wheel.py", "test_fetch_content.py")
    items.sort(key=lambda item: item.path.name not in slow)
