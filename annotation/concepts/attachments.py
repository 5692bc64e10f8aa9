from annotation.concepts.models import Correction, Mention
from annotation.corpus.attachments import Attachments, Claim, Work

ATTACHMENTS = Attachments(
    work=[Work(Correction.objects.all(), "someone has reviewed its abstracts", claim=Claim.SPANS)],
    # They follow the spans, and `review` notes each change that a merge makes to those.
    derived=[Mention],
)
