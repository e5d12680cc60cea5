# The variation paper's study: a theme and five variations in each group, three groups a listener.
format: 1
title: Themes and variations
contact:  # who runs the study, and how to reach them
information: |
  We are studying what makes a good variation on a musical theme. You will hear a few piano themes,
  each followed by several variations, and rate every variation. You will not be told who or what
  wrote each one.

  The study is meant for people with some knowledge of music.
instructions: |
  A variation repeats a theme with changes, to its melody, rhythm, harmony or texture, so that the
  theme can still be recognised.

  You will hear a theme, and then its variations one at a time. Play each to its end, then rate it.
  You can play the theme and the variation again as often as you like. Some fade out before they
  finish: please judge only what you hear.
debrief: |
  The variations of each theme came from different sources, most or all of them computer models. We
  use your ratings to compare those sources.

systems: [human, vatr, mutr, fatr, vama]  # add studio to hear it beside them
themes: tvar  # half from POP909-TVar and half from VGMIDI-TVar, given --data
groups: 30
groups_each: 3
seconds: 30
seed: 0
examples: 2

questions:
  - {name: variation_success, points: 7, text: "How successful is it as a variation on the theme?"}
  - {name: stylistic_consistency, points: 7, text: "How well does it keep to the theme's style?"}
  - {name: similarity, points: 7, text: "How similar is it to the theme?"}
  - {name: creativity, points: 7, text: "How creative is it?"}
  - {name: musical_quality, points: 7, text: "How good is it, as music?", low: Very poor, high: Very good}
  - {name: willingness, points: 7, text: "How willing would you be to use a system that wrote it?"}
  - {name: is_human, points: 7, text: "How much does it sound as if a person composed it?"}
comments: true
closing:
  - name: usefulness
    points: 7
    text: How useful would a tool that writes variations be in your own creative practice?
  - {name: final_comment, kind: text, optional: true, text: "Is there anything else you would like to say?"}
background:
  - {name: age, kind: number, optional: true, text: "How old are you, in years?"}
  - {name: training, kind: number, optional: true, text: "How many years of formal musical training have you had?"}
  - name: playing
    kind: choice
    optional: true
    text: How often do you play music or sing?
    options: [Daily, Weekly, Monthly, Less often, Never]
  - name: listening
    kind: choice
    optional: true
    text: How often do you listen to music?
    options: [Daily, Weekly, Monthly, Less often, Never]
headphones: false
attention_checks: 0

hypotheses:
  - variation_success: vatr > mutr > fatr > vama
  - musical_quality: vatr, mutr, fatr > vama
