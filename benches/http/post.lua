wrk.method = "POST"
wrk.headers["Content-Type"] = "application/json"
wrk.body = '{"user":"ada","items":[1,2,3],"note":"a small request body"}'
