package acceptance

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// badConnection is flags that go wrong, and what must be said about them.
type badConnection struct {
	flags []string
	says  []string
}

func goesWrong(flags string, says ...string) badConnection {
	return badConnection{strings.Fields(flags), says}
}

// failEach runs a command with each set of flags. It must fail with one message and no data.
func (u *user) failEach(code exitCode, command string, cases map[string]badConnection) {
	for name, c := range cases {
		u.t.Run(name, func(t *testing.T) {
			each := *u
			each.t = t
			out := each.run(code, append(strings.Fields(command), c.flags...)...).says(c.says...).hides(wrongPassword)
			if out.stdout != "" || strings.Count(out.stderr, "bolthole: ") != 1 ||
				!strings.Contains(out.stderr, "\n  ") {
				t.Errorf("want one error with a next step, got:\n%s%s", out.stdout, out.stderr)
			}
		})
	}
}

const wrongPassword = "n0t-th3-passw0rd"

func TestBadAddressesAreUsageErrors(t *testing.T) {
	t.Parallel()
	login := "ops:" + wrongPassword
	// Should one of these be let through, it leads nowhere.
	nowhere := login + "@" + refusingPort(t)
	u := newUser(t, nil).exporting("BOLTHOLE_URL=amqp://" + nowhere)
	u.failEach(exitUsage, "redrive dlq --yes", map[string]badConnection{
		"no scheme":           goesWrong("--url "+nowhere, "--url is not an AMQP URL", "amqp://"),
		"API in --url":        goesWrong("--url http://"+nowhere, "goes in --api"),
		"AMQP in --api":       goesWrong("--api amqp://"+nowhere, "goes in --url"),
		"port is no number":   goesWrong("--url amqp://"+nowhere+"x", "port must be a number"),
		"slash in a password": goesWrong("--url amqp://ops:a/"+nowhere, "%2F"),
		"empty":               goesWrong("--url=", "--url is empty"),
		"unknown context":     goesWrong("--context prod", `no context "prod"`, "context add"),
		"no time":             goesWrong("--timeout 0s", "above zero"),
		"URL for a queue":     goesWrong("--to-queue amqp://"+nowhere, "wrong place", "ops:***@"),
		"URL after a typo":    goesWrong("--timeout amqp://"+nowhere, "ops:***@"),
		"URL as a spare word": goesWrong("amqp://" + nowhere),
	})
}

func TestConnectionErrorsNameTheirCause(t *testing.T) {
	t.Parallel()
	v := oneDeadLetter(brokertest.New(t))
	u := newUser(t, v).exporting("GODEBUG=netdns=go")
	amqp, api, refusing, silent := parsedURL(t, v.URL).Host, parsedURL(t, v.API).Host, refusingPort(t), silentPort(t)
	hangsUp := serveTCP(t, loopbackListener(t), func(net.Conn) {})
	answersHTTP := serveTCP(t, loopbackListener(t), func(conn net.Conn) {
		fmt.Fprint(conn, "HTTP/1.1 400 Bad Request\r\n\r\n")
		_, _ = io.Copy(io.Discard, conn)
	})
	both := func(host string) string { return fmt.Sprintf("--url amqp://%s --api http://%[1]s", host) }
	outsider := v.User(rabbithole.Permissions{}, "management")
	v.Did(v.Admin.ClearPermissionsIn(v.Name, outsider.User))

	// Each protocol finds these for itself: the second time, AMQP is on its own.
	for _, api := range []string{v.API, "http://" + refusing} {
		u.exporting("BOLTHOLE_API="+api).failEach(exitFailed, "redrive dlq --yes", map[string]badConnection{
			"wrong password": goesWrong("--url amqp://"+outsider.User+":"+wrongPassword+"@"+amqp, outsider.User,
				"wrong user name or password"),
			"unknown user":  goesWrong("--url amqp://nobody:"+wrongPassword+"@"+amqp, "wrong user name or password"),
			"unknown vhost": goesWrong("--vhost absent", `there is no vhost "absent"`, "--vhost"),
			"closed vhost": goesWrong("--url amqp://"+outsider.User+":"+outsider.Password+"@"+amqp+"/"+v.Name,
				"has no permission for vhost", "set_permissions"),
		})
	}
	u.failEach(exitFailed, "redrive dlq --yes", map[string]badConnection{
		"DNS":          goesWrong(both(unresolvable), "DNS look-up of "+unresolvable, "Check the host name"),
		"broker down":  goesWrong(both(refusing), "connection refused", "RabbitMQ is running"),
		"hung":         goesWrong(both(silent)+" --timeout 300ms", "timed out", "--timeout"),
		"hangs up":     goesWrong(both(hangsUp), "nothing answers in AMQP"),
		"TLS hangs up": goesWrong("--url amqps://"+hangsUp+"/"+v.Name, "hung up", "client certificate"),
		"AMQP down": goesWrong("--url amqp://"+refusing+"/"+v.Name, "cannot reach AMQP", "connection refused",
			"commands that read no messages still work"),
		"HTTP for AMQP":  goesWrong("--url amqp://"+api+"/"+v.Name, "speaks HTTP, not AMQP", "5672"),
		"a web server":   goesWrong("--url amqp://"+answersHTTP+"/"+v.Name, "speaks HTTP, not AMQP"),
		"no TLS on AMQP": goesWrong("--url amqps://"+amqp+"/"+v.Name, "does not speak TLS"),
		"no password":    goesWrong("--user ops", `user "ops"`, "has no password", "BOLTHOLE_PASSWORD"),
	})
	u.failEach(exitFailed, "queues", map[string]badConnection{
		"DNS":            goesWrong(both(unresolvable), "cannot reach the broker", "DNS look-up"),
		"broker down":    goesWrong(both(refusing), "cannot reach the broker", "connection refused"),
		"hung":           goesWrong(both(silent)+" --timeout 300ms", "timed out"),
		"API down":       goesWrong("--api http://"+refusing, "no management API", "rabbitmq-plugins enable"),
		"AMQP for HTTP":  goesWrong("--api http://"+amqp, "speaks AMQP, not HTTP", "15672"),
		"no TLS on HTTP": goesWrong("--api https://"+api, "does not speak TLS"),
		"wrong prefix":   goesWrong("--api "+v.API+"/rmq", "404", "path prefix"),
		"unknown vhost":  goesWrong("--vhost absent", `there is no vhost "absent"`, "This login sees"),
		"wrong password": goesWrong("--api http://guest:"+wrongPassword+"@"+api, "wrong user name or password"),
	})
	if ready, returned := v.Depth("dlq"), v.Depth("work"); ready != 1 || returned != 0 {
		t.Errorf("after the failures dlq holds %d and work %d", ready, returned)
	}
}

func TestWhatStandsInFrontOfTheAPIIsNamed(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	toBroker := httputil.NewSingleHostReverseProxy(parsedURL(t, v.API))
	front := func(handler http.HandlerFunc) string { return "--api " + webServer(t, handler) }
	newUser(t, v).failEach(exitFailed, "queues", map[string]badConnection{
		"login page": goesWrong(front(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, "<html>Sign in</html>")
		}), "web page, not JSON", "tunnel"),
		"redirect": goesWrong(front(func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/sso?state="+wrongPassword, http.StatusFound)
		}), "redirects to /sso"),
		"bad gateway": goesWrong(front(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusBadGateway)
		}), "something other than RabbitMQ answers 502"),
		"decodes the slash": goesWrong("--vhost / "+front(func(w http.ResponseWriter, r *http.Request) {
			r.URL.RawPath = ""
			toBroker.ServeHTTP(w, r)
		}), "decodes %2F"),
	})
}

func TestSuggestedGrantsOpenTheWay(t *testing.T) {
	t.Parallel()
	v := oneDeadLetter(brokertest.New(t))
	login := v.User(rabbithole.Permissions{})
	v.Did(v.Admin.ClearPermissionsIn(v.Name, login.User))
	u := newUser(t, v).loggingIn(login)
	v.Shell(u.run(exitFailed, "peek", "dlq").rabbitCommand("rabbitmqctl set_permissions"))
	v.Shell(u.run(exitFailed, "queues").says("no management tag").rabbitCommand("rabbitmqctl set_user_tags"))
	u.sendsItHome(v)
}
