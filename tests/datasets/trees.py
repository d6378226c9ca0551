"""Data sets of empty files, and their rows by name."""


def plant(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def people(dataset, rows):
    return {dataset.pictures.identity_names[identity] for identity in dataset.pictures.identities[rows]}


def protocols(dataset):
    return {protocol.name: protocol for protocol in dataset.folds[0].protocols}


def matches(dataset, name):
    """Each query's file name, with those of its true matches under a protocol."""
    pictures, protocol = dataset.pictures, protocols(dataset)[name]
    return {
        pictures.paths[query].name: [
            pictures.paths[row].name
            for row in protocol.trials[0].gallery
            if pictures.identities[row] == pictures.identities[query]
            and all(column[row] != column[query] for column in protocol.ignored)
        ]
        for query in protocol.trials[0].query
    }
