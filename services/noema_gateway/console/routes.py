"""Joins the console's routes. Every module in `pages` has a `router`."""

from importlib import import_module
from pkgutil import iter_modules

from fastapi import APIRouter

from noema_gateway.console import assets, links, pages

PAGES = [import_module(each.name) for each in iter_modules(pages.__path__, f"{pages.__name__}.")]

router = APIRouter()
for _routes in (assets, links, *PAGES):
    router.include_router(_routes.router)
