from collections.abc import Sequence


class ColumnwisePreprocess:
    """A step that computes each column from the input column of the same name alone."""

    def get_required_columns(self, outputs: Sequence[str], inputs: Sequence[str]) -> Sequence[str]:
        return outputs
