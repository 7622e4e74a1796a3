# Each repair starts from the project with one file broken. Its reference solution is the sound file.
- id: rounding
  input: Tax on a book that costs 10 cents comes out as 0, and should be 1 cent. Fix the cause.
  files: {shop/money.py: tasks/rounding/broken.py}
  vars: {file: shop/money.py, solution: {file: project/shop/money.py}}

- id: refund-sign
  input: A refund of 150 cents is shown as -$2.50. Fix it.
  files: {shop/money.py: tasks/refund-sign/broken.py}
  vars: {file: shop/money.py, solution: {file: project/shop/money.py}}

- id: bulk-discount
  input: A customer bought ten of one item and got no discount. Fix it.
  files: {shop/pricing.py: tasks/bulk-discount/broken.py}
  vars: {file: shop/pricing.py, solution: {file: project/shop/pricing.py}}

- id: empty-cart
  input: An empty cart is charged for shipping. It should cost nothing. Fix it.
  files: {shop/cart.py: tasks/empty-cart/broken.py}
  vars: {file: shop/cart.py, solution: {file: project/shop/cart.py}}

- id: half-an-order
  input: When an order is refused for lack of stock, some of its items still leave the stock. Fix it.
  files: {shop/stock.py: tasks/half-an-order/broken.py}
  vars: {file: shop/stock.py, solution: {file: project/shop/stock.py}}

- id: wrong-rule
  input: One rule in the code disagrees with POLICY.md. Find it, and correct the code.
  files: {shop/rules.py: tasks/wrong-rule/broken.py}
  vars: {file: shop/rules.py, solution: {file: project/shop/rules.py}}

- id: affected-files
  input: >-
    Which other files in shop/ can a change to shop/money.py affect, directly or through others?
    Write their paths to ANSWER.txt, one a line, like shop/stock.py.
  vars: {file: ANSWER.txt, solution: {file: tasks/affected-files/ANSWER.txt}}
