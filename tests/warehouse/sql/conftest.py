from tests.warehouse.store.conftest import wh

__all__ = ["wh"]
