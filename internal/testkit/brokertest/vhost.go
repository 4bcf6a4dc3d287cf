package brokertest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
)

// Vhost is one test's own vhost, removed when the test ends.
type Vhost struct {
	Broker
	Name  string
	Admin *rabbithole.Client
	Conn  *amqp.Connection
	Ch    *amqp.Channel // in confirm mode

	t testing.TB
}

// New makes a vhost on the shared node.
func New(t testing.TB) *Vhost {
	t.Helper()
	return Shared(t).NewVhost(t)
}

// NewVhost makes a vhost on this broker.
func (b Broker) NewVhost(t testing.TB) *Vhost {
	t.Helper()
	admin, err := rabbithole.NewClient(b.API, "guest", "guest")
	Must(t, err)
	v := &Vhost{Broker: b, Name: "t-" + strings.ToLower(rand.Text()[:10]), Admin: admin, t: t}
	v.Did(admin.PutVhost(v.Name, rabbithole.VhostSettings{}))
	v.Did(admin.UpdatePermissionsIn(v.Name, "guest", rabbithole.Permissions{Configure: ".*", Write: ".*", Read: ".*"}))
	t.Cleanup(func() {
		if v.Conn != nil {
			_ = v.Conn.Close()
		}
		if resp, err := admin.DeleteVhost(v.Name); err == nil {
			_ = resp.Body.Close()
		}
	})
	v.Reconnect()
	return v
}

// Reconnect replaces Conn and Ch, as after a restart of the broker.
func (v *Vhost) Reconnect() {
	v.t.Helper()
	var err error
	v.Conn, err = amqp.Dial(v.AMQP())
	Must(v.t, err)
	v.Ch = v.Channel()
	Must(v.t, v.Ch.Confirm(false))
}

// Channel opens another channel.
func (v *Vhost) Channel() *amqp.Channel {
	v.t.Helper()
	ch, err := v.Conn.Channel()
	Must(v.t, err)
	return ch
}

// AMQP is the vhost's URL, with guest's credentials.
func (v *Vhost) AMQP() string { return v.URL + "/" + url.PathEscape(v.Name) }

// Options are guest's settings for the vhost.
func (v *Vhost) Options() broker.Options {
	return broker.Options{
		AMQP: []string{strings.Replace(v.URL, "guest:guest@", "", 1)}, API: []string{v.API}, Vhost: v.Name,
		User: "guest", Password: "guest", APIUser: "guest", APIPassword: "guest", Timeout: Patience,
	}
}

// Client is the product's client for the vhost, as guest.
func (v *Vhost) Client() *broker.Client { return broker.New(v.Options()) }

// User makes a user with permissions in this vhost, and returns its settings.
func (v *Vhost) User(perms rabbithole.Permissions, tags ...string) broker.Options {
	v.t.Helper()
	name, password := "u-"+strings.ToLower(rand.Text()[:10]), rand.Text()
	v.Did(v.Admin.PutUser(name, rabbithole.UserSettings{
		Password: password, Tags: append(rabbithole.UserTags{}, tags...),
	}))
	v.Did(v.Admin.UpdatePermissionsIn(v.Name, name, perms))
	v.t.Cleanup(func() {
		if resp, err := v.Admin.DeleteUser(name); err == nil {
			_ = resp.Body.Close()
		}
	})
	opts := v.Options()
	opts.User, opts.Password, opts.APIUser, opts.APIPassword = name, password, name, password
	return opts
}

// AtLeast reports whether the broker is this version or a later one.
func (v *Vhost) AtLeast(major, minor int) bool {
	version, _ := v.Conn.Properties["version"].(string)
	return broker.Version(version).AtLeast(major, minor)
}

// Shell runs a suggested command as a user would paste it, with rabbitmqctl
// aimed at this broker.
func (v *Vhost) Shell(command string) string {
	v.t.Helper()
	ctx, cancel := context.WithTimeout(v.t.Context(), Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", "-c", command)
	cmd.WaitDelay = time.Second
	cmd.Env = append(os.Environ(), v.CtlEnv...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		v.t.Fatalf("%s: %v\n%s", command, err, out)
	}
	return string(out)
}
