package framework_test

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/framework"
)

func TestRootCauseComesFirst(t *testing.T) {
	for name, c := range map[string]struct{ stack, want, err string }{
		"Java": {
			"a.Outer: wrapped\n\tat a.run(A.java:1)\nCaused by: b.Root: no route\n\tat b.dial(B.java:2)\n\t... 1 " +
				"more\n",
			"b.Root: no route\n\tat b.dial(B.java:2)\n\t... 1 more\n\nWhich led to: a.Outer: wrapped\n\tat " +
				"a.run(A.java:1)",
			"b.Root: no route",
		},
		"Java, with a suppressed exception and no message": {
			"a.Outer: wrapped\n\tSuppressed: c.Close\n\tCaused by: d.Other\nCaused by: " +
				"java.lang.NullPointerException\n\tat b.dial(B.java:2)",
			"java.lang.NullPointerException\n\tat b.dial(B.java:2)\n\nWhich led to: a.Outer: wrapped\n\tSuppressed: " +
				"c.Close\n\tCaused by: d.Other",
			"java.lang.NullPointerException",
		},
		".NET": {
			"A.Outer: wrapped\r\n ---> Npgsql.PostgresException (0x80004005): 23505: duplicate key\r\n   at " +
				"B.Save()\r\n" +
				"   --- End of inner exception stack trace ---\r\n   at A.Run()",
			"Npgsql.PostgresException (0x80004005): 23505: duplicate key\n   at B.Save()\n\nWhich led to: A.Outer: " +
				"wrapped\n   at A.Run()",
			"Npgsql.PostgresException: 23505: duplicate key",
		},
		".NET Framework": {
			"A.Outer: wrapped ---> B.Root: no route\n   at B.Dial()\n   --- End of inner exception stack trace ---\n " +
				"  at A.Run()",
			"B.Root: no route\n   at B.Dial()\n\nWhich led to: A.Outer: wrapped\n   at A.Run()",
			"B.Root: no route",
		},
		"Python": {
			"Traceback (most recent call last):\n  File \"b.py\", line 2\nOSError: no route\n\n" +
				"The above exception was the direct cause of the following exception:\n\n" +
				"Traceback (most recent call last):\n  File \"a.py\", line 1\na.Outer: wrapped\n",
			"OSError: no route\n  File \"b.py\", line 2\n\nWhich led to: a.Outer: wrapped\n  File \"a.py\", line 1",
			"OSError: no route",
		},
		"Python, with a type in lower case": {
			"Traceback (most recent call last):\n  File \"b.py\", line 2\nsocket.timeout: timed out\n",
			"socket.timeout: timed out\n  File \"b.py\", line 2",
			"socket.timeout: timed out",
		},
		"Go": {
			"panic: no route\n\nmain.run()\n\t/app/main.go:12", "panic: no route\n\nmain.run()\n\t/app/main.go:12",
			"panic: no route",
		},
		"frames only": {"   at A.Run()", "   at A.Run()", ""},
	} {
		equal(t, name, framework.RootCauseFirst(c.stack), c.want)
		equal(t, name, parse(framework.NewReader(nil), "dead", with(amqp.Table{"x-stacktrace": c.stack}, "")).
			ErrorText(), c.err)
	}
}

func TestRebusErrorIsItsLastAttemptInAnyCulture(t *testing.T) {
	for _, at := range []string{
		"3/14/2026 9:26:53 AM +00:00", "3/14/2026 9:26:53\u202fPM -05:00", "03/14/2026 09:26:53 +00:00",
		"14.03.2026 09:26:53 +01:00", "2026. 3. 14. 오전 9:26:53 +09:00",
	} {
		details := "2 unhandled exceptions: " + at + ": A.First: slow\n   at A.Run()\n\n" + at +
			": A.Last: full\n   at A.Run()"
		equal(t, at, parse(framework.NewReader(nil), "error", with(amqp.Table{"rbs2-error-details": details}, "")).
			ErrorText(), "A.Last: full")
	}
}
