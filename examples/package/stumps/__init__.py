"""A system from an installed package. It deepens a tree while the selection rows approve."""

from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from unpeeked import HandIn

uses_selection = True


def solve(task):
    kind = DecisionTreeClassifier if task.kind == "classification" else DecisionTreeRegressor
    train, select, test = (
        X.select_dtypes("number") for X in (task.X_train, task.X_select, task.X_test)
    )
    best = -float("inf")
    for depth in range(1, 9):
        model = kind(max_depth=depth, random_state=task.seed).fit(train, task.y_train)
        if (score := model.score(select, task.y_select)) > best:
            best = score
            yield HandIn(model.predict(test), notes={"model": f"depth {depth}"})
