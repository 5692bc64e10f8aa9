"""Abbreviations that a text defines, as in "myocardial infarction (MI)".

After Schwartz and Hearst (2003), "A simple algorithm for identifying abbreviation definitions in biomedical
text": the short form's characters are matched from the right, and its first must begin a word.
"""

import re
from collections.abc import Iterator

IN_BRACKETS = re.compile(r"[(\[]\s*([^\W_][\w/+.-]{1,9})\s*[)\];,]")
CLAUSE_START = re.compile(r"[;:()\[\]\n]|\. ")
LONGEST_DEFINITION = 150

# For abstracts that leave them undefined. Where there are two long forms, the element's branches choose.
COMMON_ABBREVIATIONS = {
    "ACE": ["angiotensin converting enzyme"],
    "ADHD": ["attention deficit hyperactivity disorder"],
    "AF": ["atrial fibrillation"],
    "AMI": ["acute myocardial infarction"],
    "ASD": ["autism spectrum disorder"],
    "BMD": ["bone mineral density"],
    "BMI": ["body mass index"],
    "BP": ["blood pressure"],
    "CABG": ["coronary artery bypass grafting"],
    "CBT": ["cognitive behavioral therapy"],
    "CHF": ["congestive heart failure"],
    "CKD": ["chronic kidney disease"],
    "COPD": ["chronic obstructive pulmonary disease"],
    "CPAP": ["continuous positive airway pressure"],
    "CRP": ["C-reactive protein"],
    "DVT": ["deep vein thrombosis"],
    "FEV1": ["forced expiratory volume"],
    "HbA1c": ["glycosylated hemoglobin A"],
    "ICU": ["intensive care unit"],
    "IVF": ["in vitro fertilization"],
    "MI": ["myocardial infarction", "motivational interviewing"],
    "NSAID": ["non-steroidal anti-inflammatory agent"],
    "NSCLC": ["non-small cell lung cancer"],
    "PCI": ["percutaneous coronary intervention"],
    "PPI": ["proton pump inhibitor"],
    "PTSD": ["post-traumatic stress disorder"],
    "QOL": ["quality of life"],
    "QoL": ["quality of life"],
    "SSRI": ["selective serotonin reuptake inhibitor"],
    "T2DM": ["type 2 diabetes mellitus"],
}


def defined_in(text: str) -> dict[str, str]:
    """Each short form, without a plural's s, and its long form. The first definition wins."""
    return dict(reversed(list(_definitions(text))))


def _definitions(text: str) -> Iterator[tuple[str, str]]:
    for match in IN_BRACKETS.finditer(text):
        short = match[1].rstrip(".")
        short = short[:-1] if re.search(r"[A-Z]s$", short) else short
        if len(short) < 2 or short.lower() == short:
            continue
        before = text[max(0, match.start() - LONGEST_DEFINITION) : match.start()]
        words = CLAUSE_START.split(before)[-1].split()[-min(len(short) + 5, 2 * len(short)) :]
        long = _long_form(short, " ".join(words))
        if len(long) > len(short) and short not in long.split():
            yield short, long


def _long_form(short: str, words: str) -> str:
    at = len(words)
    for place, character in reversed(list(enumerate(short.lower()))):
        if not character.isalnum():
            continue
        at -= 1
        while at >= 0 and (words[at].lower() != character or (not place and words[at - 1 : at].isalnum())):
            at -= 1
        if at < 0:
            return ""
    return words[at:]
