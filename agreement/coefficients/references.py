"""The sources of the coefficients."""

from agreement.core import Reference, article

COHEN_1960 = article(
    "cohen1960",
    "Cohen, J.",
    "A coefficient of agreement for nominal scales",
    "Educational and Psychological Measurement|20|37-46",
)
COHEN_1968 = article(
    "cohen1968",
    "Cohen, J.",
    "Weighted kappa: nominal scale agreement with provision for scaled disagreement or partial credit",
    "Psychological Bulletin|70|213-220",
)
CONGER = article(
    "conger1980",
    "Conger, A.J.",
    "Integration and generalization of kappas for multiple raters",
    "Psychological Bulletin|88|322-328",
)
FLEISS = article(
    "fleiss1971",
    "Fleiss, J.L.",
    "Measuring nominal scale agreement among many raters",
    "Psychological Bulletin|76|378-382",
)
GWET = article(
    "gwet2008",
    "Gwet, K.L.",
    "Computing inter-rater reliability and its variance in the presence of high agreement",
    "British Journal of Mathematical and Statistical Psychology|61|29-48",
)
BRENNAN = article(
    "brennan1981",
    "Brennan, R.L. and Prediger, D.J.",
    "Coefficient kappa: some uses, misuses, and alternatives",
    "Educational and Psychological Measurement|41|687-699",
)
KRIPPENDORFF = Reference(
    "krippendorff2011",
    "Krippendorff, K.",
    2011,
    "Computing Krippendorff's alpha-reliability",
    publisher="University of Pennsylvania",
)
LIN = article(
    "lin1989",
    "Lin, L.I.",
    "A concordance correlation coefficient to evaluate reproducibility",
    "Biometrics|45|255-268",
)
MCGRAW = article(
    "mcgraw1996",
    "McGraw, K.O. and Wong, S.P.",
    "Forming inferences about some intraclass correlation coefficients",
    "Psychological Methods|1|30-46",
)
HRIPCSAK = article(
    "hripcsak2005",
    "Hripcsak, G. and Rothschild, A.S.",
    "Agreement, the F-measure, and reliability in information retrieval",
    "Journal of the American Medical Informatics Association|12|296-298",
)
SPEARMAN = article(
    "spearman1904",
    "Spearman, C.",
    "The proof and measurement of association between two things",
    "American Journal of Psychology|15|72-101",
)
KENDALL_TAU = article(
    "kendall1945", "Kendall, M.G.", "The treatment of ties in ranking problems", "Biometrika|33|239-251"
)
KENDALL_W = article(
    "kendall1939",
    "Kendall, M.G. and Babington Smith, B.",
    "The problem of m rankings",
    "Annals of Mathematical Statistics|10|275-287",
)
