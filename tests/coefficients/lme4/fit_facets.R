# Run in this folder: Rscript fit_facets.R
library(lme4)
ratings <- read.csv("facet_ratings.csv", colClasses = c(case = "character", cluster = "character", item = "character"))
rows <- lapply(split(ratings, ratings$design), function(design) {
  design$clustered <- as.numeric(design$cluster != "")
  model <- score ~ 1 + (1 | case) + (1 | item) + (1 | rater) + (1 | rater:case)
  if (any(design$clustered > 0)) model <- update(model, . ~ . + (0 + clustered | cluster))
  fit <- lmer(model, design, REML = TRUE, control = lmerControl(optimizer = "bobyqa"))
  parts <- VarCorr(fit)
  data.frame(
    design = design$design[1], case = parts$case[1], cluster = c(parts$cluster, NA)[1], item = parts$item[1],
    rater = parts$rater[1], "rater-by-case" = parts$`rater:case`[1], residual = sigma(fit)^2, check.names = FALSE
  )
})
table <- do.call(rbind, rows)
table[-1] <- round(table[-1], 7)
write.csv(table, "facet_variances.csv", row.names = FALSE)
