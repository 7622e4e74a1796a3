name: web
guidance: |
  Review this as a web page or application that people are about to use. Look at:
  - Interaction: every control does what it says; forms check their input; empty, loading and error states exist;
    the console shows no errors, and no request fails.
  - Accessibility: names and labels, alternative text, headings, contrast, visible focus, use by keyboard alone,
    zoom, and changes that are announced. A page's text in the evidence is its accessibility tree.
  - Layout: nothing is cut off or overlaps, on a narrow screen as on a wide one.
  - Correctness: totals, dates, stored state, and what a reload does.
  - Security and privacy: users' text stays text, no secret reaches the browser, nothing is sent without consent.
  - Speed: heavy assets, and work that blocks input.
  Leave out taste in colour and style.
