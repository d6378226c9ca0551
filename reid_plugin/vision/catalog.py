"""The download URLs and pinned checksums of published weights."""

import os
import re
from pathlib import PurePath

from reid_plugin.vision.download import RemoteFile

ULTRALYTICS_ASSETS = "https://github.com/ultralytics/assets/releases/download/v8.4.0"
OPEN_MODEL_ZOO = "https://storage.openvinotoolkit.org/repositories/open_model_zoo/2023.0/models_bin/1"
DENSEPOSE_ZOO = "https://dl.fbaipublicfiles.com/densepose"
DEFAULT_HF_ENDPOINT = "https://huggingface.co"
OSNET_REPOSITORY = "kaiyangzhou/osnet"
OSNET_MSMT17_SUFFIX = "combineall_256x128_amsgrad_ep150_stp60_lr0.0015_b64_fb10_softmax_labelsmooth_flip_jitter"

SHA256_BY_NAME = {
    "yolov8s.pt": "1f47a78bf100391c2a140b7ac73a1caae18c32779be7d310658112f7ac9aa78a",
    "yolo11n-pose.pt": "869e83fcdffdc7371fa4e34cd8e51c838cc729571d1635e5141e3075e9319dc0",
    "person-reidentification-retail-0286.xml": "cc547e622d8aeabf97938213f68171bf59ac7d01c910ceadfea984aa96e5d1b5",
    "person-reidentification-retail-0286.bin": "d06beb9e2b2661d42b233f64ef623f3518fc46dc11f6b7dd53cda8962d9d1bd9",
    "person-reidentification-retail-0287.xml": "95125bc630208d9a27370b11bd04d220f93f64b60fe4be5bc576e9aebb69603d",
    "person-reidentification-retail-0287.bin": "8811b3db2f6ebacbf2c05510593783316026ff779d9b048b6ca2581f17baf86c",
    "person-reidentification-retail-0288.xml": "0d5021c772e603dce69d9ef2e326ecf0a43234cc8b4c5bb5e8aa566f090bdb51",
    "person-reidentification-retail-0288.bin": "08e24c2f1dd976ff8e1f667b93db2950ac8db8da09e163e1ca6463b82d1dbc42",
    "osnet_x1_0_msmt17": "48df972f72887b95cf3b43b3a07c3a7d2398381aea0f9cae64a7ef11d512b727",
    "osnet_x1_0_imagenet": "fe2d63f9157c28a4a8d8ca29bec12d5b2988ac0346d712025789ea9174968e79",
    "osnet_x0_25_msmt17": "cf55163d78fc44c62c82f85ab62d39f10438679b5abe8c698ae08cfa84aa6e18",
    "osnet_x0_25_imagenet": "f54941a66bad4ddd07f2907f498c810ce639ce7a1abeaf2a151f8da118d84693",
    "facebook/detr-resnet-50/config.json": "e7bcf3992363f27717a863f14b193140ad2e41d4338ee012730e58a92cae17e6",
    "facebook/detr-resnet-50/model.safetensors": "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
    "facebook/dinov2-small/config.json": "1809f83e3bdb1609a501a610ad4a742f4fd8ae44d72ca4aa0df52d1f2ac8628d",
    "facebook/dinov2-small/model.safetensors": "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
}
"""OSNet keys have no suffix, because a checkpoint is cached as `.pt` or `.pth`, whichever the config names."""
REVISION_BY_REPOSITORY = {
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
}
"""The commits that hold the pinned files. Other repositories are read at `main`."""


def get_published_file(file_name: str) -> RemoteFile | None:
    """Return the publisher's copy of a weights file such as `yolov8s.pt`, or None if the name is not a known one."""
    stem, suffix = PurePath(file_name).stem, PurePath(file_name).suffix
    if re.fullmatch(r"yolov?\d+[a-z0-9]+(-pose)?", stem):
        return RemoteFile(f"{ULTRALYTICS_ASSETS}/{stem}.pt", SHA256_BY_NAME.get(f"{stem}.pt"))
    if suffix in (".xml", ".bin") and file_name in SHA256_BY_NAME:
        return RemoteFile(f"{OPEN_MODEL_ZOO}/{stem}/FP16/{file_name}", SHA256_BY_NAME[file_name])
    if re.fullmatch(r"osnet_x\d_\d+_(msmt17(_combineall)?|imagenet)", stem):
        name = stem.removesuffix("_combineall")
        hub_stem = f"{name}_{OSNET_MSMT17_SUFFIX}" if name.endswith("msmt17") else name
        return RemoteFile(_build_hub_url(OSNET_REPOSITORY, f"{hub_stem}.pth"), SHA256_BY_NAME.get(name))
    if stem == "densepose_rcnn_R_50_FPN_s1x":
        return RemoteFile(f"{DENSEPOSE_ZOO}/{stem}/165712039/model_final_162be9.pkl")
    return None


def get_repository_file(repository: str, file_name: str) -> RemoteFile:
    """Return a file of a Hugging Face repository. `HF_TOKEN` authorizes the request, for private repositories."""
    sha256 = SHA256_BY_NAME.get(f"{repository}/{file_name}")
    return RemoteFile(_build_hub_url(repository, file_name), sha256, os.environ.get("HF_TOKEN"))


def _build_hub_url(repository: str, file_name: str) -> str:
    endpoint = (os.environ.get("HF_ENDPOINT") or DEFAULT_HF_ENDPOINT).rstrip("/")
    return f"{endpoint}/{repository}/resolve/{REVISION_BY_REPOSITORY.get(repository, 'main')}/{file_name}"
