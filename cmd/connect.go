package cmd

import (
	"context"
	"maps"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/bolthole-dev/bolthole/config"
	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/problem"
)

// defaultTimeout is what the help shows; package config applies it.
const defaultTimeout = 10 * time.Second

// connectionFlags are the global flags that say which broker to use, and how.
// Each is a config key, with hyphens for its underscores.
type connectionFlags struct{ set *pflag.FlagSet }

func (f *connectionFlags) register(global *pflag.FlagSet) {
	f.set = pflag.NewFlagSet("connection", pflag.ContinueOnError)
	f.set.String("url", "", "AMQP `URL`, or one for each node with commas between (BOLTHOLE_URL)")
	f.set.String("api", "", "management API `URL` (BOLTHOLE_API; default: guessed from --url)")
	f.set.String("vhost", "", "virtual host `NAME` (default: the URL's)")
	f.set.String("context", "", "use the saved context `NAME` (BOLTHOLE_CONTEXT)")
	f.set.String("user", "", "log in as `NAME` (default: the URL's user)")
	f.set.String("password-file", "", "read the password from `FILE` (or set BOLTHOLE_PASSWORD)")
	f.set.String("token-file", "", "read an OAuth 2 token from `FILE` (or set BOLTHOLE_TOKEN)")
	f.set.String("auth", "", "AMQP login `METHOD`: plain, or external for the client certificate")
	f.set.String("ca-file", "", "trust the CA certificates in `FILE`, not the system's")
	f.set.String("cert-file", "", "client certificate `FILE`")
	f.set.String("key-file", "", "private key `FILE` of the client certificate")
	f.set.String("server-name", "", "expect `NAME` in the broker's certificate")
	f.set.Bool("insecure", false, "do not check the broker's certificate")
	f.set.Bool("read-only", false, "never publish or remove a message, or change a setting")
	f.set.Duration("timeout", defaultTimeout, "wait at most `DURATION` for each answer from the broker")
	global.AddFlagSet(f.set)
}

// given returns the flags on the command line, by config key.
func (f *connectionFlags) given() map[string]string { return changedFlags(f.set) }

func flagOf(key string) string { return strings.ReplaceAll(key, "_", "-") }

func changedFlags(set *pflag.FlagSet) map[string]string {
	values := map[string]string{}
	set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			values[strings.ReplaceAll(flag.Name, "-", "_")] = flag.Value.String()
		}
	})
	return values
}

// connect works out which broker is meant. It does not reach it yet.
func (a *app) connect(ctx context.Context) (*inspect.Client, error) {
	flags := a.connection.given()
	if err := checkNotEmpty(flags); err != nil {
		return nil, err
	}
	return inspect.Connect(ctx, flags)
}

var errEveryVhostAndOne = problem.New(problem.Usage, "--all-vhosts and --vhost contradict each other").
	Then("Give one of them.")

// connectAcross is connect for a command that has --all-vhosts.
func (a *app) connectAcross(ctx context.Context, allVhosts bool) (*inspect.Client, error) {
	if _, named := a.connection.given()["vhost"]; allVhosts && named {
		return nil, errEveryVhostAndOne
	}
	client, err := a.connect(ctx)
	if err == nil && allVhosts {
		client = client.InVhost(inspect.AllVhosts)
	}
	return client, err
}

// connectTo switches to a context. The flags were about the broker it leaves,
// so it keeps only those that hold back: --read-only and --timeout.
func (a *app) connectTo(ctx context.Context, name string) (*inspect.Client, error) {
	flags := a.connection.given()
	maps.DeleteFunc(flags, func(key, value string) bool {
		return key != "timeout" && (key != "read_only" || value != "true")
	})
	flags["context"] = name
	return inspect.Connect(ctx, flags)
}

// contextNames lists the saved contexts. A broken config file is connect's to report.
func (a *app) contextNames() []string {
	names, _, _ := config.Contexts()
	return names
}

// checkNotEmpty keeps a script's unset variable from falling back on whichever broker is the default.
func checkNotEmpty(flags map[string]string) error {
	for _, key := range []string{"url", "api", "context", "vhost"} {
		if value, given := flags[key]; given && value == "" {
			return problem.New(problem.Usage, "--%s is empty", key).Then("Give it a value, or leave it out.")
		}
	}
	return nil
}
