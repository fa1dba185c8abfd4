# Rscript values.R, in this folder. It writes the simulated ratings, and what survey and pROC make of them.
suppressMessages({library(survey); library(pROC)})
set.seed(1)
n <- 400
case <- rep(1:100, each = 4)
quality <- rnorm(100, sd = 0.6)[case] + rnorm(n)
d <- data.frame(item = 1:n, case, physician = as.integer(quality + rnorm(n, sd = 0.5) > 0.3),
                judge = round(plogis(quality + rnorm(n, sd = 0.7)), 2), weight = sample(c(1, 2, 4), n, TRUE))
write.csv(d, "simulated.csv", row.names = FALSE, quote = FALSE)

d$flag <- as.integer(d$judge >= 0.55)
design <- svydesign(ids = ~case, weights = ~weight, data = d)
jackknife <- as.svrepdesign(design, type = "JK1")
share <- function(top, bottom) { r <- svyratio(top, bottom, jackknife); c(coef(r), SE(r)) }
kappa <- svykappa(~a + b, update(design, a = factor(physician), b = factor(flag)))
curve <- roc(d$physician, d$judge, direction = "<", quiet = TRUE)
values <- rbind(
  sensitivity = share(~I(flag * physician), ~physician),
  specificity = share(~I((1 - flag) * (1 - physician)), ~I(1 - physician)),
  ppv = share(~I(flag * physician), ~flag),
  npv = share(~I((1 - flag) * (1 - physician)), ~I(1 - flag)),
  kappa = c(coef(kappa), SE(kappa)),
  unweighted_auc = c(auc(curve), sqrt(var(curve)))
)
colnames(values) <- c("value", "standard_error")
write.csv(values, "values.csv", quote = FALSE)
