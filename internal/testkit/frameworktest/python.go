package frameworktest

import (
	"strconv"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"
)

const pythonTrace = `Traceback (most recent call last):
  File "/app/images.py", line 12, in load
    return cache[name]
           ~~~~~^^^^^^
KeyError: 'logo.png'

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "/app/images.py", line 20, in resize
    load(name)
images.Missing: no image logo.png
`

func python() []Case {
	task := func(retries int32, expires any, more ...amqp.Table) amqp.Publishing {
		return withBody(`[[101], {}, {"callbacks": null, "errbacks": null, "chain": null, "chord": null}]`,
			append(more, amqp.Table{
				"lang": "py", "task": "shop.charge", "id": "5304f06e-4269-4194-b0aa-b2fa567c1c61", "retries": retries,
				"eta": nil, "expires": expires, "group": nil, "timelimit": []any{nil, nil}, "argsrepr": "(101,)",
			})...)
	}
	delayedKey := strings.Repeat("0.", 27) + "1.report.due"
	actor := `{"queue_name":"thumbnails","actor_name":"resize","args":["logo.png"],"kwargs":{},"message_timestamp":1773480413000,` +
		`"options":{"retries":20,"max_age":3600000,"traceback":` + strconv.Quote(pythonTrace) + `}}`
	const protocol1 = `{"task": "shop.charge", "id": "5304f06e", "args": [101], "kwargs": {}, "retries": 3, "eta": null, ` +
		`"expires": "2026-03-14T09:26:53.536986+00:00", "utc": true, "taskset": null}`
	const noError = "task shop.charge (no error recorded)"

	return []Case{{
		Name: "Celery", Framework: "Celery",
		Queue: "celery.dead", ParkedKey: "celery",
		Parked: task(3, nil, died(death("celery", "rejected", "", "celery"))),
		Origin: "celery", Key: "celery", Error: noError, Retries: 3,
		Restored: task(0, nil), Changes: []string{"resets retries"},
	}, {
		Name: "Celery after a delay, past its deadline", Framework: "Celery",
		Queue: "celery.dead", ParkedKey: delayedKey, Parked: task(1, "2026-03-14T09:26:53.536986+00:00", died(
			death("reports", "rejected", "celery_delayed_delivery", delayedKey),
			death("celery_delayed_0", "expired", "celery_delayed_27", delayedKey))),
		Origin: "reports", Key: "report.due", Error: noError, Retries: 1,
		Restored: task(0, "2026-03-14T09:26:53.536986+00:00"), Changes: []string{"resets retries"},
		Warnings: []string{"Celery will revoke it: its expires time has passed"},
	}, {
		Name: "Celery's task protocol 1", Framework: "Celery", Queue: "celery.dead", ParkedKey: "legacy.task",
		Parked: withBody(protocol1, died(death("tasks", "rejected", "old-shop", "legacy.task"))),
		Origin: "tasks", Exchange: "old-shop", Key: "legacy.task", Error: noError, Retries: 3,
		Restored: withBody(protocol1), Warnings: []string{
			"one attempt only: the retry count is inside JSON (retries), which is not rewritten",
			"Celery will revoke it: its expires time has passed",
		},
	}, {
		Name: "Dramatiq", Framework: "Dramatiq",
		Queue: "thumbnails.XQ", ParkedKey: "thumbnails.XQ",
		Parked: withBody(actor, died(death("thumbnails", "rejected", "", "thumbnails"))),
		Origin: "thumbnails", Key: "thumbnails", Error: "KeyError: 'logo.png'", Retries: 20,
		Restored: withBody(actor), Warnings: []string{
			"one attempt only: the retry count is inside JSON (options.retries), which is not rewritten",
			"Dramatiq will park it unhandled: it is older than its max_age",
		},
	}}
}
