# The style paper's study: one piece from each of three systems in each of four emotions.
format: 1
title: Rating short piano pieces
contact:  # who runs the study, and how to reach them
information: |
  We are studying how people judge short pieces of piano music. You will hear pieces of about half
  a minute, and rate each one. You need no musical training.
instructions: |
  Play each piece to its end, then rate it. You can play it again as often as you like.

  Some pieces fade out before they finish. Please judge only what you hear. There are no right
  answers.
debrief: |
  Every piece that you rated was written by one of several computer models, each asked for the same
  styles. We did not say so earlier, since that could have coloured your ratings, which we use to
  compare the models.

systems: [sctg, sulun, cp-transformer]  # add studio to hear it beside them
styles: [happy, tense, sad, calm]
seconds: 30
seed: 0

questions:
  - {name: humanness, text: "How much does it sound like a piece played by a person?"}
  - {name: richness, text: "How interesting is its content?"}
  - {name: overall, text: "How good is it overall, as music?", low: Very poor, high: Very good}
ask_style: false  # true adds "Which emotion did you hear?"
headphones: false
attention_checks: 0

hypotheses:
  - humanness: sctg > sulun, cp-transformer
  - richness: sctg > sulun, cp-transformer
  - overall: sctg > sulun, cp-transformer
