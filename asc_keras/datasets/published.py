"""The data sets that are known by name: the public ones that can be downloaded, and the demo's."""

from dataclasses import dataclass

from asc_keras.common.downloads import Remote

SYNTHETIC = "<synthetic>"


@dataclass(frozen=True)
class Published:
    """Zip archives that unpack into one folder.

    Attributes:
        licence: The terms of use, and whom to credit.
        archives: Where each archive is, with its checksum.
        contents: GitHub's archives of one commit differ from time to time, so they have no checksum. They are
            checked by a pattern of members, and the MD5 of those members' content in order of name.
    """

    licence: str
    archives: tuple[Remote, ...]
    contents: tuple[str, str] | None = None


_TAU_LICENCE = (
    "Tampere University's, for experimental and non-commercial use only; keep its notice and credit Toni Heittola, "
    "Annamaria Mesaros and Tuomas Virtanen. The full text comes with the data."
)


def _tau(edition: str, record: int, md5s: str) -> Published:
    """Describe an edition of TAU. `md5s` are those of `doc`, `meta`, and then each part of the audio."""
    sums = md5s.split()
    parts = ["doc", "meta", *(f"audio.{number}" for number in range(1, len(sums) - 1))]
    url = f"https://zenodo.org/record/{record}/files/TAU-urban-acoustic-scenes-{edition}-development"
    return Published(
        _TAU_LICENCE, tuple(Remote(f"{url}.{part}.zip", f"md5:{md5}") for part, md5 in zip(parts, sums, strict=True))
    )


PUBLISHED = {
    "esc10": Published(
        "CC BY 3.0; credit Karol J. Piczak and the Freesound users in its README.txt",
        (Remote("https://github.com/karolpiczak/ESC-10/archive/553c8f1743b9dba6b282e1323c3ca8fa76923448.zip", None),),
        ("*/*.ogg", "21dc686e1fd3a529d260f8a2dec7b6a5"),
    ),
    "esc50": Published(
        "CC BY-NC 3.0, so not for commercial use; credit Karol J. Piczak and the Freesound users in its LICENSE",
        (Remote("https://github.com/karolpiczak/ESC-50/archive/33c8ce9eb2cf0b1c2f8bcf322eb349b6be34dbb6.zip", None),),
        ("meta/esc50.csv", "54a0d0055a10bb7df84ad340a148722e"),
    ),
    "tau2020": _tau(
        "2020-mobile",
        3819968,
        "175f40dc3fec144347abad4d2962b7ae 6eae9db553ce48e4ea246e34e50a3cf5 b1e85b8a908d3d6a6ab73268f385d5c8 "
        "4310a13cc2943d6ce3f70eba7ba4c784 ed38956c4246abb56190c1e9b602b7b8 97ab8560056b6816808dedc044dcc023 "
        "b50f5e0bfed33cd8e52cb3e7f815c6cb fbf856a3a86fff7520549c899dc94372 0dbffe7b6e45564da649378723284062 "
        "bb6f77832bf0bd9f786f965beb251b2e a65596a5372eab10c78e08a0de797c9e 2ad595819ffa1d56d2de4c7ed43205a6 "
        "0ad29f7040a4e6a22cfd639b3a6738e5 e5f4400c6b9697295fab4cf507155a2f 8855ab9f9896422746ab4c5d89d8da2f "
        "092ad744452cd3e7de78f988a3d13020 4b5eb85f6592aebf846088d9df76b420 2e0a89723e58a3836be019e6996ae460 ",
    ),
    "tau2020_3class": _tau(
        "2020-3class",
        3670185,
        "1f50091832fef59ef79f7b7fcfc91525 68de6dc1a81f8ef9c3a7851acda67786 dab8b3564c1927eb8fc5906f61917ef9 "
        "82995465514560a3dff486ffc1b77cab fda4f39dae354d6eea8662c4f8228b70 6795666e7e872114a0bd8b7dea333761 "
        "0920299dd8600c3fec421af79588535b 65fab659046ef15c8ae3e15025737551 55dd8e47bd868611d5e7bacad57b96b5 "
        "9fdae7f1658160d6c4d844d642c1e762 6178c22394a3bf0f67b2c47d1690c6d7 d054358cfd7c9b568c03c2c87f6461c4 "
        "fcbb4d5835f030819e099fc0701932dc 92e6347acf82226d1458859b7ca281ba 99570283c1dd64aaf954eb526fd2e394 "
        "13efa3cd2084ccdba76b1087a4fac57f 1e3cc2fed352cf9331a815f2c969458a d232c47c39d9f2683ef805565ad9b068 "
        "75bd9417b8134476122c7f8a8fb11d4b ae04e9ed8da615b2f1f9aa5e02b9c3f2 284fe9195bdbd5159438bac5ea4595e1 "
        "7e2f15f5f19114ffcb0b94f0a15fa272 e5d0491071d6a652fe3693586770fdc0 ",
    ),
    "tau2022": _tau(
        "2022-mobile",
        6337421,
        "9c4f610bdb5d3e3e72a17d393a26452a 419b6ff6570f1030730352dc80cd8d15 8be14bdbd844481dce059ab31fbd2239 "
        "e821abda49b069248bb75eab39df7575 9c7897f78bb42ca0008936daddf3f8f3 53ec3e37c0fc0be75f53c5abbc5300b8 "
        "528422c33c5d10263203d2c61cb1f3be 4759a9465c903e13e57d5e82e791fc28 6d545fc83a55a17856a9ccc1ac9aff6b "
        "3a2916a9b5d3f43cc7a22a62b180b0d9 071f664c86639ad730f7be4e3c39d886 e0839d019e9b77ecbcbb0eff85965530 "
        "fc60f1c83726be3963ae14fbcb95eeb4 02246547f86c0a814dc63ec65d7033bb 88ae9ef884665140d1572d8061725e00 "
        "c3f400d74ae90e5190dc518cde43de47 85594c6fe4f91c10aa2a410f748103b8 6e2df8438c69f6789414aeba8cbad9d8 ",
    ),
}
