# The style paper's other study: the same, in the styles of eight pianists.
template: emotion
styles: [bethel, clayderman, einaudi, hancock, hillsong, hisaishi, sakamoto, yiruma]
