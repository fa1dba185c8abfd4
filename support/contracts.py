"""A contract for import-linter, whose own types would need one entry for each package."""

from importlinter import Contract, ContractCheck, fields, output


class PrivateModules(Contract):
    """Code outside one of `packages` may import that package, but none of its modules."""

    packages = fields.ListField(subfield=fields.ModuleExpressionField())

    def check(self, graph, verbose):
        illegal = []
        for package in {
            name for glob in self.packages for name in graph.find_matching_modules(glob.expression)
        }:
            inside = graph.find_descendants(package)
            for module in inside:
                outside = graph.find_modules_that_directly_import(module) - inside - {package}
                illegal += [f"{importer} -> {module}: import it from {package}" for importer in outside]
        return ContractCheck(kept=not illegal, metadata={"illegal": sorted(illegal)})

    def render_broken_contract(self, check):
        for line in check.metadata["illegal"]:
            output.print_error(line, bold=False)
