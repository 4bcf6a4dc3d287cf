package acceptance

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httputil"
	"path"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestAnAppsURLCombinesWithAnAPIThatHasItsOwnLogin(t *testing.T) {
	t.Parallel()
	v := oneDeadLetter(brokertest.New(t))
	// Neither user can do the other's part.
	app, viewer := v.User(everyPermission), v.User(rabbithole.Permissions{}, "management")
	as := func(login broker.Options, address string) string {
		return strings.Replace(address, "//", "//"+login.User+":"+login.Password+"@", 1)
	}
	u := newUser(t, nil).exporting("RABBITMQ_URL="+as(app, app.AMQP[0])+"/"+v.Name, "BOLTHOLE_API="+as(viewer, v.API))
	u.sendsItHome(v)
	u.exporting("AMQP_URL=amqp://"+brokerName).run(exitDone, "context", "show").
		says("Not using url from AMQP_URL: RABBITMQ_URL comes first").hides(app.Password, viewer.Password)
	// A setting that was merely outranked explains no failure.
	u.run(exitFailed, "queues", "--vhost", "absent").says("absent").hides("Not using")
}

func TestABrokersOwnFileLeadsToIt(t *testing.T) {
	t.Parallel()
	v := oneDeadLetter(brokertest.New(t))
	login, u := v.User(everyPermission, "management"), newUser(t, nil)
	conf := u.saves("rabbitmq.conf", fmt.Sprintf(
		"listeners.tcp.1 = %s\nmanagement.tcp.ip = 127.0.0.1\nmanagement.tcp.port = %s\n"+
			"default_user = $(NAME)\ndefault_pass = %s# a comment\ndefault_vhost = %s\n",
		parsedURL(t, v.URL).Host, parsedURL(t, v.API).Port(), login.Password, v.Name))
	u.exporting("RABBITMQ_CONFIG_FILE="+conf, "NAME="+login.User).sendsItHome(v)
}

// likeNginx stands before the API as nginx does with "proxy_pass http://broker/;":
// it decodes the path, and merges its slashes.
func likeNginx(t *testing.T, v *brokertest.Vhost) string {
	toBroker := httputil.NewSingleHostReverseProxy(parsedURL(t, v.API))
	return webServer(t, func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path, r.URL.RawPath = path.Clean(r.URL.Path), ""
		toBroker.ServeHTTP(w, r)
	})
}

// addVhost makes an empty vhost with a name of the test's choosing.
func addVhost(t *testing.T, v *brokertest.Vhost, name string) string {
	v.Did(v.Admin.PutVhost(name, rabbithole.VhostSettings{}))
	t.Cleanup(func() { v.Did(v.Admin.DeleteVhost(name)) })
	v.Did(v.Admin.UpdatePermissionsIn(name, "guest", everyPermission))
	return name
}

func TestAProxyThatDecodesSlashesShowsNoOtherVhost(t *testing.T) {
	t.Parallel()
	v := oneDeadLetter(brokertest.New(t))
	theirs := "only-in-" + v.Name
	v.Queue(theirs)
	v.Bind("amq.topic", "#", theirs)
	v.Queue("a/b")
	v.Publish("", "a/b", brokertest.Numbered(1)...)
	proxy := likeNginx(t, v)
	u := newUser(t, v).exporting("BOLTHOLE_API=" + proxy)

	// For the vhost "/" the lists cover every vhost, so what is left of them is right.
	for _, command := range []string{"queues", "graph", "describe amq.topic", "route amq.topic k"} {
		u.run(exitDone, append(strings.Fields(command), "--vhost", "/")...).hides(theirs, v.Name)
	}
	u.run(exitDone, "doctor", "--vhost", "/").says("decodes %2F").hides(theirs, v.Name)
	u.run(exitFailed, "describe", theirs, "--vhost", "/").says("not found")

	// These reach v, and one of v's queues.
	for _, vhost := range []string{addVhost(t, v, "/"+v.Name), addVhost(t, v, v.Name+"/dlq")} {
		u.run(exitFailed, "queues", "--vhost", vhost).says("decodes %2F").hides(theirs)
	}
	u.run(exitDone, "queues").says(theirs, "a/b")
	u.run(exitRefused, "peek", "a/b").says("decodes %2F").hides("not found")

	opts := v.Options()
	opts.API = []string{proxy}
	client := broker.New(opts)
	empty := addVhost(t, v, v.Name+"-empty")
	for _, asked := range [][2]string{{"/", v.Name}, {"/", empty}, {"/" + v.Name, "dlq"}, {v.Name, "/dlq"}} {
		if q, err := mgmt.Of(client.InVhost(asked[0])).Queue(t.Context(), asked[1]); !errors.Is(err, broker.ErrNoAPI) {
			t.Errorf("for %q the answer is queue %q of %q (%v)", asked, q.Name, q.Vhost, err)
		}
	}
	policy := mgmt.Policy{Name: "p", Pattern: ".*", ApplyTo: "queues", Definition: amqp.Table{"max-length": 1}}
	err := mgmt.Of(client.InVhost("/"+v.Name)).PutPolicy(t.Context(), policy)
	if strayed, listErr := v.Admin.ListPoliciesIn(v.Name); err == nil || listErr != nil || len(strayed) > 0 {
		t.Errorf("a policy for another vhost gave %v, and this one has %v (%v)", err, strayed, listErr)
	}
}

func TestAVhostThatIsClosedIsNotCalledMissing(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	withSlash := addVhost(t, v, "/"+v.Name)
	for _, tag := range []string{"management", "monitoring"} {
		login := v.User(rabbithole.Permissions{}, tag)
		v.Did(v.Admin.ClearPermissionsIn(v.Name, login.User))
		u := newUser(t, v).loggingIn(login)
		for _, vhost := range []string{v.Name, withSlash} {
			u.run(exitFailed, "queues", "--vhost", vhost).
				says("has no permission for vhost", "set_permissions").hides("there is no vhost",
				"no such vhost", "%2F")
		}
		u.run(exitFailed, "queues", "--url", "amqp://"+refusingPort(t)+"/"+v.Name).
			says("has no permission for vhost").hides("there is no vhost")
		u.run(exitFailed, "queues", "--vhost", "/absent").says("there is no vhost").hides("permission", "%2F")
	}
}

func TestNoSuchQueueNamesTheVhostThatHasIt(t *testing.T) {
	t.Parallel()
	here, there := oneDeadLetter(brokertest.New(t)), brokertest.New(t)
	name := "café (" + there.Name + ").dlq"
	there.Queue(name)
	there.Exchange(name, "fanout", nil)
	u := newUser(t, here)
	for _, command := range []string{"peek", "export", "redrive --yes", "drop --yes", "describe", "graph"} {
		u.run(exitFailed, append(strings.Fields(command), name)...).says("not found", "--vhost "+there.Name)
	}
	u.run(exitFailed, "route", name, "key").says("has that exchange: --vhost " + there.Name)
	u.run(exitDone, "queues", name, "-o", "json").says("has that queue: --vhost " + there.Name)
	for _, flag := range []string{"--to-queue", "--to-exchange"} {
		u.run(exitRefused, "redrive", "dlq", flag, name, "--yes").says("does not exist", "--vhost "+there.Name)
	}
	u.run(exitFailed, "peek", strings.ToUpper(name)).says("not found").hides("--vhost")
	u.loggingIn(here.User(everyPermission, "management")).run(exitFailed, "peek", name).
		says("not found").hides("--vhost")

	third := brokertest.New(t)
	third.Queue(name)
	u.run(exitFailed, "peek", name).says("choose one with --vhost", third.Name)
}
