# Run in this folder: Rscript fit.R
library(lme4)
ratings <- read.csv("simulated.csv", colClasses = c(item = "character"))
rows <- lapply(split(ratings, ratings$design), function(design) {
  fit <- lmer(score ~ 1 + (1 | item) + (1 | rater), design, REML = TRUE)
  parts <- VarCorr(fit)
  data.frame(design = design$design[1], item = parts$item[1], rater = parts$rater[1], residual = sigma(fit)^2)
})
write.csv(format(do.call(rbind, rows), digits = 7, justify = "none"), "variances.csv", row.names = FALSE)
