"""The sources of the methods. A report lists those that its text cites."""

from agreement.core import Reference, article

CAMERON = article(
    "cameron2011",
    "Cameron, A.C. and Gelbach, J.B. and Miller, D.L.",
    "Robust inference with multiway clustering",
    "Journal of Business and Economic Statistics|29|238-249",
    "10.1198/jbes.2010.07136",
)
BEGG = article(
    "begg1983",
    "Begg, C.B. and Greenes, R.A.",
    "Assessment of diagnostic tests when disease verification is subject to selection bias",
    "Biometrics|39|207-215",
    "10.2307/2530820",
)
LAN = article(
    "lan1983",
    "Lan, K.K.G. and DeMets, D.L.",
    "Discrete sequential boundaries for clinical trials",
    "Biometrika|70|659-663",
    "10.1093/biomet/70.3.659",
)
JENNISON = article(
    "jennison1989",
    "Jennison, C. and Turnbull, B.W.",
    "Interim analyses: the repeated confidence interval approach",
    "Journal of the Royal Statistical Society, Series B|51|305-361",
)
CONDITIONAL_TREES = article(
    "hothorn2006",
    "Hothorn, T. and Hornik, K. and Zeileis, A.",
    "Unbiased recursive partitioning: a conditional inference framework",
    "Journal of Computational and Graphical Statistics|15|651-674",
    "10.1198/106186006X133933",
)
EFRON = Reference(
    "efron1993",
    "Efron, B. and Tibshirani, R.J.",
    1993,
    "An Introduction to the Bootstrap",
    publisher="Chapman and Hall",
)
WILLIAMSON = article(
    "williamson2012",
    "Williamson, D.M. and Xi, X. and Breyer, F.J.",
    "A framework for evaluation and use of automated scoring",
    "Educational Measurement: Issues and Practice|31|2-13",
    "10.1111/j.1745-3992.2011.00223.x",
)
HOTHORN = article(
    "hothorn2008",
    "Hothorn, T. and Bretz, F. and Westfall, P.",
    "Simultaneous inference in general parametric models",
    "Biometrical Journal|50|346-363",
    "10.1002/bimj.200810425",
)
SAMEJIMA = article(
    "samejima1969",
    "Samejima, F.",
    "Estimation of latent ability using a response pattern of graded scores",
    "Psychometrika Monograph Supplement|17|",
    "10.1007/BF03372160",
)
DAWID = article(
    "dawid1979",
    "Dawid, A.P. and Skene, A.M.",
    "Maximum likelihood estimation of observer error-rates using the EM algorithm",
    "Applied Statistics|28|20-28",
    "10.2307/2346806",
)
PYMC = article(
    "abrilpla2023",
    "Abril-Pla, O. and Andreani, V. and Carroll, C. and others",
    "PyMC: a modern, and comprehensive probabilistic programming framework in Python",
    "PeerJ Computer Science|9|e1516",
    "10.7717/peerj-cs.1516",
)
VEHTARI = article(
    "vehtari2021",
    "Vehtari, A. and Gelman, A. and Simpson, D. and others",
    "Rank-normalization, folding, and localization: an improved R-hat for assessing convergence of MCMC",
    "Bayesian Analysis|16|667-718",
    "10.1214/20-BA1221",
)
GRRAS = article(
    "kottner2011",
    "Kottner, J. and Audigé, L. and Brorson, S. and others",
    "Guidelines for Reporting Reliability and Agreement Studies (GRRAS) were proposed",
    "Journal of Clinical Epidemiology|64|96-106",
    "10.1016/j.jclinepi.2010.03.002",
)
TRIPOD_LLM = article(
    "gallifant2025",
    "Gallifant, J. and Afshar, M. and Ameen, S. and others",
    "The TRIPOD-LLM reporting guideline for studies using large language models",
    "Nature Medicine|31|60-69",
    "10.1038/s41591-024-03425-5",
)
HEALTHBENCH = Reference(
    "arora2025",
    "Arora, R.K. and others",
    2025,
    "HealthBench: evaluating large language models towards improved human health",
    publisher="arXiv:2505.08775",
)
GRAND_ROUNDS = Reference(
    "buckley2026",
    "Buckley, T.A. and Kanjee, Z. and Brodeur, P.G. and others",
    2026,
    "Scaling clinical judgment to evaluate medical AI",
    publisher="arXiv:2609.12822",
)
PPI = Reference(
    "angelopoulos2023",
    "Angelopoulos, A.N. and Duchi, J.C. and Zrnic, T.",
    2023,
    "PPI++: efficient prediction-powered inference",
    publisher="arXiv:2311.01453",
)
ALTMAN = article(
    "altman1994",
    "Altman, D.G. and Bland, J.M.",
    "Diagnostic tests 1: sensitivity and specificity",
    "BMJ|308|1552",
    "10.1136/bmj.308.6943.1552",
)
HANLEY = article(
    "hanley1982",
    "Hanley, J.A. and McNeil, B.J.",
    "The meaning and use of the area under a receiver operating characteristic (ROC) curve",
    "Radiology|143|29-36",
    "10.1148/radiology.143.1.7063747",
)
BRADLEY = article(
    "bradley1952",
    "Bradley, R.A. and Terry, M.E.",
    "Rank analysis of incomplete block designs: I. The method of paired comparisons",
    "Biometrika|39|324-345",
    "10.2307/2334029",
)
FIRTH = article(
    "firth1993",
    "Firth, D.",
    "Bias reduction of maximum likelihood estimates",
    "Biometrika|80|27-38",
    "10.1093/biomet/80.1.27",
)
CORNUET = article(
    "cornuet2012",
    "Cornuet, J.M. and Marin, J.M. and Mira, A. and Robert, C.P.",
    "Adaptive multiple importance sampling",
    "Scandinavian Journal of Statistics|39|798-812",
    "10.1111/j.1467-9469.2011.00756.x",
)
