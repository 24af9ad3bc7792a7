"""The options of finding nuclei. The dock's fields and the command's flags are made from these."""

from enum import StrEnum

from napari_rootseg.options import CheckedOptions, option


class Method(StrEnum):
    UNET = "unet"
    UNET_WATERSHED = "unet-watershed"
    DOG = "dog"
    KMEANS = "kmeans"
    LBP_SVM = "lbp-svm"
    LBP_FOREST = "lbp-forest"
    LBP_BOOSTING = "lbp-boosting"
    HARALICK_SVM = "haralick-svm"
    HARALICK_FOREST = "haralick-forest"
    HARALICK_BOOSTING = "haralick-boosting"

    @property
    def uses_network(self) -> bool:
        return self.startswith("unet")

    @property
    def learns(self) -> bool:
        """Whether it is trained on annotations each time that it runs."""
        return self.startswith(("lbp", "haralick"))


class DetectOptions(CheckedOptions, frozen=True):
    panel = "Method"

    method: Method = option(
        Method.UNET,
        "Method",
        "Our network; the same with the confocal paper's watershed; difference of Gaussians; or one of that paper's "
        "classical methods. Those with lbp or haralick learn from your annotations.",
    )
    tissue_only: bool | None = option(
        None,
        "Only in tissue",
        "Where cell walls show the tissue, leave out what lies outside it as debris. By default, only an outline that "
        "you have painted leaves anything out.",
    )
    smallest: float = option(
        0.1, "Smallest volume", "After a watershed, drop what is under this share of a nucleus's volume.", ge=0, le=1
    )
    search: int = option(
        0, "Random search", "For a method that learns: try so many settings. The paper tried 100.", ge=0, le=1000
    )
