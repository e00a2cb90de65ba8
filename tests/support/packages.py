"""Puts packages on a `Site`, in the layouts of Python's, npm's and cargo's registries."""

import hashlib
import io
import json
import tarfile
import zipfile
from importlib.metadata import distribution


def publish_wheel(index, files, name):
    """Publish a distribution that is installed here, with its file on the site `files`."""
    installed, packed = distribution(name), io.BytesIO()
    with zipfile.ZipFile(packed, "w") as wheel:
        for path in installed.files:
            if path.parts[0] != ".." and path.suffix != ".pyc":
                wheel.write(path.locate(), str(path))
    file = f"/{name}-{installed.version}-py3-none-any.whl"
    files.pages[file] = packed.getvalue()
    index.pages[f"/simple/{name}/"] = f'<a href="{files.url}{file}">{file[1:]}</a>'


def publish_to_npm(index, name, source):
    manifest = {"name": name, "version": "1.0.0"}
    files = {"package/package.json": json.dumps(manifest), "package/index.js": source}
    index.pages[f"/{name}.tgz"] = _tarball(files)
    version = manifest | {"dist": {"tarball": f"{index.url}/{name}.tgz"}}
    listing = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
    index.pages[f"/{name}"] = json.dumps(listing)


def publish_crate(index, files, name, source):
    manifest = f'[package]\nname = "{name}"\nversion = "1.0.0"\nedition = "2021"\n'
    crate = _tarball({f"{name}-1.0.0/Cargo.toml": manifest, f"{name}-1.0.0/src/lib.rs": source})
    files.pages[f"/crates/{name}/1.0.0/download"] = crate
    entry = {"name": name, "vers": "1.0.0", "deps": [], "features": {}, "yanked": False}
    entry["cksum"] = hashlib.sha256(crate).hexdigest()
    index.pages["/config.json"] = json.dumps({"dl": f"{files.url}/crates"})
    index.pages[f"/{name[:2]}/{name[2:4]}/{name}"] = json.dumps(entry)


def _tarball(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()
