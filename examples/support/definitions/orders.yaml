kind: ToolServer
name: orders
description: The shop's order system. Its code is in orders.go.
transport: http
url: {var: ordersURL}
headers:
  Authorization: {secret: orders-token, prefix: "Bearer "}
tools:
  search:
    readOnly: true
    # So no model can look at another customer's orders. Without the stand-in, a run with no user could not call it.
    bind: {customer: '${{ run.user == "" ? "guest" : run.user }}'}
  refund: # not idempotent, so Plinth never repeats it on its own
    approval: true
    bind: {customer: '${{ run.user == "" ? "guest" : run.user }}'}
