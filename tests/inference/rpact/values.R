# Writes values.csv: Rscript values.R, in this folder. Needs Debian's r-cran-rpact.
library(rpact)

rows <- list()
add <- function(name, alpha, information, spent, design) {
  rows[[name]] <<- data.frame(
    name, alpha, information, spent, critical = design$criticalValues,
    futility = c(design$futilityBounds, tail(design$criticalValues, 1))
  )
}
planned <- function(name, alpha, information) {
  design <- getDesignGroupSequential(
    alpha = alpha, informationRates = information, typeOfDesign = "asKD", gammaA = 2,
    beta = 0.2, typeBetaSpending = "bsKD", gammaB = 2, bindingFutility = FALSE
  )
  add(name, alpha, information, design$alphaSpent, design)
}
# The last look spends what is left, whatever its size.
ended <- function(name, alpha, items, most) {
  spent <- alpha * c(head(items / most, -1)^2, 1)
  design <- getDesignGroupSequential(
    alpha = alpha, informationRates = items / max(items), typeOfDesign = "asUser", userAlphaSpending = spent,
    beta = 0.2, typeBetaSpending = "bsUser", userBetaSpending = 0.2 * (spent / alpha), bindingFutility = FALSE
  )
  add(name, alpha, items / most, spent, design)
}

planned("two", 0.025, c(0.5, 1))
planned("four", 0.025, 1:4 / 4)
planned("uneven", 0.025, c(0.1, 0.55, 0.6, 1))
planned("eight", 0.025, 1:8 / 8)
planned("strict", 0.005, 1:3 / 3)
planned("lax", 0.05, 1:3 / 3)
ended("short", 0.025, c(140, 270, 380), 600)
ended("over", 0.025, c(150, 300, 700), 600)
write.csv(do.call(rbind, rows), "values.csv", row.names = FALSE)
