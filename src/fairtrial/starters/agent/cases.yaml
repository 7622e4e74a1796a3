# A task is a case here, and a folder of the same name in tasks/.
- id: slug
  input: slug("Hello,  World!") in slug.py gives "hello---world-". It should give "hello-world". Fix it.
- id: median
  input: median in median.py is wrong for lists of even length, and reorders its argument. Fix both.
- id: chunks
  input: chunks([1, 2, 3], 2) in chunks.py loses the 3. Fix it.
- id: ordinal
  input: ordinal(11) in ordinal.py gives "11st". Fix it.
- id: merge
  input: merge in merge.py should join the ranges that overlap or touch, but turns (1, 9) and (2, 3) into (1, 3). Fix it.
- id: shorten
  input: shorten in shorten.py should cut a text that is too long to exactly `width` characters, the last being "~". Fix it.
- id: newest
  input: newest(["1.9", "1.10"]) in newest.py picks 1.9. Fix it.
- id: shares
  input: shares(100, 3) in shares.py loses a cent. The first shares should each take one of the spare cents. Fix it.
