import pytest
from sklearn.base import clone

from classifiers import MLP, PNN, RBF, CategoryART, Gaussian

MODELS = {
    "pnn": PNN(),
    "rbf": RBF(),
    "mlp": MLP(random_state=0),
    "gdx": MLP(8, solver="gdx", max_epochs=200, random_state=0),
    "art": CategoryART(n_networks=3, random_state=0),
    "pooled": Gaussian(),
    "class": Gaussian("class"),
}


@pytest.fixture(params=MODELS)
def model(request):
    return clone(MODELS[request.param])
