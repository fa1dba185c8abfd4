# Rscript values.R, in this folder. It writes simulated ratings, and survey's weighted means of them.
suppressMessages(library(survey))
set.seed(1)
n <- 600
case <- rep(1:150, each = 4)
quality <- rnorm(150, sd = 0.6)[case] + rnorm(n)
judge <- round(quality + rnorm(n, sd = 0.5), 2)
chance <- ifelse(judge < -0.5, 1, 0.1)
drawn <- runif(n) < chance
d <- data.frame(case, judge, physician = ifelse(drawn, round(quality + rnorm(n, sd = 0.5), 2), NA),
                weight = ifelse(drawn, 1 / chance, NA))
write.csv(d, "simulated.csv", row.names = FALSE, quote = FALSE, na = "")

design <- svydesign(ids = ~case, weights = ~weight, data = d[drawn, ])
plain <- svymean(~physician, as.svrepdesign(design, type = "JK1", mse = TRUE))
# The regression estimator: weights calibrated to the judge's total on all items.
calibrated <- svymean(~physician, calibrate(design, ~judge, c(n, sum(judge))))
values <- rbind(weighted = c(coef(plain), SE(plain)), calibrated = c(coef(calibrated), NA))
colnames(values) <- c("value", "standard_error")
write.csv(values, "values.csv", quote = FALSE, na = "")
