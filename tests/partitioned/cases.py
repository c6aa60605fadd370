import numpy as np

import certify
from certify.proof.archive import read_archive, write_archive


def mixture(n, d, k, apart, seed=0):
    """Sorted by cluster. Returns the points and their clusters."""
    random = np.random.default_rng(seed)
    labels = np.sort(random.integers(k, size=n))
    return apart * random.normal(size=(k, d))[labels] + random.normal(size=(n, d)), labels


def chunked(points, count=5):
    import dask.array

    return dask.array.from_array(points, chunks=(-(-len(points) // count), -1), name=False)


def write_folder(folder, count=4, **columns):
    import pandas

    folder.mkdir()
    frame = pandas.DataFrame(columns)
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), count)):
        frame.iloc[rows].to_parquet(folder / f"part-{number * 5}.parquet", index=False, row_group_size=500)
    return folder


def cost_of(points, centres, labels, power=2, weights=1.0):
    return float(np.sum(weights * np.linalg.norm(points - centres[labels], axis=1) ** power))


def verified(certificate, data, path):
    certify.save(certificate, path)
    verification = certify.verify(path, data)
    assert verification.valid, verification.reason
    assert certificate.lower_bound <= verification.lower_bound
    assert verification.upper_bound <= certificate.upper_bound
    return verification


def forged(path, change):
    """A copy of the proof, after `change(header, arrays)`."""
    header, arrays = read_archive(path)
    del header["arrays"]
    change(header, arrays)
    write_archive(path.with_suffix(".forged"), header, arrays)
    return path.with_suffix(".forged")
