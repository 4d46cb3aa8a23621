"""Unpack AppWorld's apps into its environment, and work out their API docs once."""

import compileall
import json
import os
import sys
import tempfile
from pathlib import Path

import appworld
from appworld.api_docs import prepare_api_docs
from appworld.apps import get_all_apps
from appworld.install import install_package

with tempfile.TemporaryDirectory() as unwanted:
    os.environ["APPWORLD_CACHE"] = appworld.path_store.cache = unwanted  # Its tests go here.
    install_package()
# Importing the apps takes three times as long without bytecode.
compileall.compile_dir(Path(appworld.__file__).parent, quiet=1)
docs = {app: prepare_api_docs(app) for app in get_all_apps(skip_admin=True)}
(Path(sys.prefix) / "api_docs.json").write_text(json.dumps(docs))
