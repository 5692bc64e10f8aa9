"""Where the words of trial reports mean something other than MeSH's entry of that name. By descriptor id."""

# Every trial has patients and a treatment, so these say nothing.
VAGUE = {
    "D010361": "Patients",
    "D010045": "Outpatients",
    "D007297": "Inpatients",
    "D009272": "Persons",
    "D014838": "Volunteers",
    "D013812": "Therapeutics",
    "D004364": "Pharmaceutical Preparations",
    "D004194": "Disease",
    "D013577": "Syndrome",
    "D003933": "Diagnosis",
    "D000143": "Acids",
    "D012996": "Solutions",
    "D013607": "Tablets",
    "D002214": "Capsules",
    "D007267": "Injections",
    "D001519": "Behavior",
    "D000906": "Antibodies",
    "D004798": "Enzymes",
    "D006728": "Hormones",
    # In an abstract these are nearly always everyday words.
    "D007266": "Inhibition (Psychology)",
    "D011209": "Power (Psychology)",
    "D000124": "Achievement",
    "D010465": "Perception",
    "D012677": "Sensation",
    "D012380": "Role",
    "D032921": "Consensus",
    "D001244": "Association",
    "D004526": "Efficiency",
    "D006128": "Growth",
    "D012723": "Sex",
    "D004602": "Elements",
}

# MEDLINE files trials in women under Female, and keeps Women for their place in society.
MORE_NAMES = {
    "D005260": ("women", "girls"),
    "D008297": ("men", "boys"),
    "D011247": ("pregnant", "pregnant women"),
    "D000368": ("older adults", "older people", "older patients"),
    "D017698": ("postmenopausal",),
    "D017697": ("premenopausal",),
    "D006973": ("hypertensive",),
    "D009765": ("obese",),
    "D001249": ("asthmatic",),
    "D003920": ("diabetes", "diabetic"),
    "D012559": ("schizophrenic",),
    "D001321": ("autistic",),
    "D000293": ("teenagers", "teens", "youth"),
    "D002675": ("preschool", "preschoolers"),
    "D007234": ("preterm infants", "preterm neonates"),
    "D002648": ("pediatric",),
    "D007231": ("neonatal",),
    "D003922": ("type 1 diabetes", "type 1 diabetic"),
    "D003924": ("type 2 diabetes", "type 2 diabetic"),
    # MeSH gives the word to the class above, which takes in the ulcer drugs.
    "D006634": ("antihistamines",),
    # MeSH has only "agents", so the usual long form of NSAIDs would link to the class above them.
    "D000894": (
        *("non-steroidal anti-inflammatory drugs", "nonsteroidal anti-inflammatory drugs"),
        *("non-steroidal antiinflammatory drugs", "nonsteroidal antiinflammatory drugs"),
    ),
}
