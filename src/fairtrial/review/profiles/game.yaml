name: game
guidance: |
  Review this as a game that is about to be released. Look at:
  - Loop and state: start, pause, win, lose and restart all work; nothing depends on the frame rate; no dead end.
  - Economy and odds: the stated odds are the real ones; nothing is free, negative or endless by mistake.
  - Saves: progress survives a reload; a damaged or old save is handled.
  - Input: every stated control works; keys do not stick; lost focus is handled.
  - Assets: none is missing, and each may be used under its licence.
  - Performance: frames per second, and memory that grows with play.
  - Networking: the client is not trusted; a lost connection is handled.
  - Compliance: paid chances are disclosed, no personal data is taken without consent, nothing flashes harmfully.
  Do not judge whether it is fun.
