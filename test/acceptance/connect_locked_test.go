package acceptance

import (
	"fmt"
	"strings"
	"testing"
	"time"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	"github.com/bolthole-dev/bolthole/internal/node"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// lockedNode is a broker with every obstacle that takes a node's own
// configuration: TLS with client certificates, EXTERNAL, OAuth 2, a path prefix
// and no metrics collector. A node takes long to boot, so one serves for all.
type lockedNode struct {
	brokertest.Broker
	amqps, https string // host:port
	ca, client   *keyPair
	tomorrow     time.Time
}

const certificateUser = "oncall"

func startLockedNode(t *testing.T) *lockedNode {
	ports, err := node.FreePorts(2)
	brokertest.Must(t, err)
	l := &lockedNode{
		amqps: fmt.Sprint("127.0.0.1:", ports[0]), https: fmt.Sprint("127.0.0.1:", ports[1]),
		tomorrow: time.Now().Add(24 * time.Hour),
	}
	l.ca = newKeyPair(t, "ca.test", nil, l.tomorrow)
	l.client = newKeyPair(t, certificateUser, l.ca, l.tomorrow)
	server := newKeyPair(t, brokerName, l.ca, l.tomorrow)
	config := []string{
		"listeners.ssl.default = " + l.amqps,
		"management.ssl.ip = 127.0.0.1", fmt.Sprint("management.ssl.port = ", ports[1]),
		"auth_mechanisms.1 = PLAIN", "auth_mechanisms.2 = EXTERNAL", "ssl_cert_login_from = common_name",
		"auth_backends.1 = internal", "auth_backends.2 = rabbit_auth_backend_oauth2",
		"auth_oauth2.resource_server_id = rabbitmq", "auth_oauth2.signing_keys.test = " + l.ca.publicKeyFile(t),
		"management.path_prefix = /rmq",
		"management_agent.disable_metrics_collector = true",
	}
	for _, listener := range []string{"ssl_options.", "management.ssl."} {
		config = append(config, listener+"cacertfile = "+l.ca.certFile, listener+"certfile = "+server.certFile,
			listener+"keyfile = "+server.keyFile, listener+"verify = verify_peer",
			listener+"fail_if_no_peer_cert = true")
	}
	l.Broker = brokertest.On(brokertest.StartNode(t, node.Options{
		Config: config, Plugins: []string{"rabbitmq_auth_mechanism_ssl", "rabbitmq_auth_backend_oauth2"},
	}))
	l.API += "/rmq"
	return l
}

func TestALockedDownBroker(t *testing.T) {
	t.Parallel()
	l := startLockedNode(t)
	t.Run("with the plugin", func(t *testing.T) {
		for name, test := range map[string]func(*testing.T, *brokertest.Vhost){
			"path prefix": l.pathPrefix, "TLS": l.privateCA, "insecure": l.insecure, "HTTPS proxy": l.httpsProxy,
			"TLS errors": l.tlsErrors, "EXTERNAL": l.external, "token": l.token, "token renewal": l.tokenRenewal,
			"no metrics collector": l.noCollector, "guess finds another cluster": l.wrongGuess,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t, oneDeadLetter(l.NewVhost(t)))
			})
		}
	})
	t.Run("without the plugin", l.noPlugin)
}

func (l *lockedNode) pathPrefix(t *testing.T, v *brokertest.Vhost) {
	u := newUser(t, v)
	u.run(exitFailed, "queues", "--api", strings.TrimSuffix(l.API, "/rmq")).says("path prefix")
	u.run(exitDone, "queues", "--api", l.API+"/api/").says("dlq")
	u.sendsItHome(v)
}

// overTLS is a user whose environment names the TLS ports, and no certificate.
func (l *lockedNode) overTLS(t *testing.T, v *brokertest.Vhost) *user {
	return newUser(t, nil).exporting("BOLTHOLE_URL=amqps://"+l.amqps+"/"+v.Name, "BOLTHOLE_API=https://"+l.https+"/rmq")
}

func (l *lockedNode) trust() string {
	return " --ca-file " + l.ca.certFile + " --server-name " + brokerName
}

func (l *lockedNode) privateCA(t *testing.T, v *brokertest.Vhost) {
	l.overTLS(t, v).sendsItHome(v, strings.Fields(l.trust()+l.client.flags())...)
}

func (l *lockedNode) insecure(t *testing.T, v *brokertest.Vhost) {
	l.overTLS(t, v).sendsItHome(v, strings.Fields("--insecure"+l.client.flags())...)
}

func (l *lockedNode) httpsProxy(t *testing.T, v *brokertest.Vhost) {
	u := newUser(t, v).exporting("BOLTHOLE_API=https://"+brokerName+"/rmq", "HTTPS_PROXY="+connectProxy(t, l.https))
	u.sendsItHome(v, strings.Fields("--ca-file "+l.ca.certFile+l.client.flags())...)
}

func (l *lockedNode) tlsErrors(t *testing.T, v *brokertest.Vhost) {
	expired := newKeyPair(t, certificateUser, l.ca, time.Now().Add(-time.Hour))
	stranger := newKeyPair(t, certificateUser, nil, l.tomorrow)
	for command, other := range map[string]string{"queues": " --url " + v.AMQP(), "peek dlq": " --api " + l.API} {
		t.Run(command, func(t *testing.T) {
			l.overTLS(t, v).failEach(exitFailed, command+other, map[string]badConnection{
				"unknown CA": goesWrong("--server-name "+brokerName+" --ca-file "+stranger.certFile,
					"unknown authority", "--ca-file"),
				"another name":        goesWrong("--ca-file "+l.ca.certFile, "is for "+brokerName, "--server-name"),
				"no certificate":      goesWrong(l.trust(), "--cert-file"),
				"foreign certificate": goesWrong(l.trust()+stranger.flags(), "a CA that the broker trusts"),
				"expired certificate": goesWrong(l.trust()+expired.flags(), "must be in date"),
				"another's key": goesWrong(l.trust()+l.client.flags()+" --key-file "+stranger.keyFile,
					"does not match"),
			})
		})
	}
	u := newUser(t, v)
	u.run(exitFailed, "queues", "--api", "http://"+l.https+"/rmq").says("wants TLS", "https://")
	u.run(exitFailed, "peek", "dlq", "--url", "amqp://"+l.amqps+"/"+v.Name).says("wants TLS", "amqps://")
}

func (l *lockedNode) external(t *testing.T, v *brokertest.Vhost) {
	u := l.overTLS(t, v).exporting("BOLTHOLE_AUTH=external")
	flags := strings.Fields(l.trust() + l.client.flags())
	peek := append([]string{"peek", "dlq"}, flags...)
	u.run(exitFailed, peek...).says("refused the client certificate as a login", "ssl_cert_login_from")

	v.Did(v.Admin.PutUserWithoutPassword(certificateUser, rabbithole.UserSettings{Tags: rabbithole.UserTags{}}))
	v.Did(v.Admin.UpdatePermissionsIn(v.Name, certificateUser, everyPermission))
	u.run(exitFailed, append([]string{"queues"}, flags...)...).says("takes no certificate as a login", "--user")
	u.run(exitDone, append(peek, "--force")...).says("work")
	u.loggingIn(v.User(rabbithole.Permissions{}, "management")).sendsItHome(v, flags...)
}

func scopesFor(v *brokertest.Vhost) []string {
	return []string{"rabbitmq.read:" + v.Name + "/*", "rabbitmq.write:" + v.Name + "/*", "rabbitmq.tag:management"}
}

func (l *lockedNode) token(t *testing.T, v *brokertest.Vhost) {
	u, scopes := newUser(t, v), scopesFor(v)
	expired := l.ca.token(t, time.Now().Add(-time.Hour), scopes...)
	for _, api := range []string{l.API, "http://" + refusingPort(t)} {
		u.exporting("BOLTHOLE_TOKEN="+expired).run(exitFailed, "peek", "dlq", "--api", api).
			says("refused the OAuth 2 token").hides(expired)
	}
	u.exporting("BOLTHOLE_TOKEN="+l.ca.token(t, l.tomorrow, scopes[:2]...)).run(exitFailed, "queues").
		says("rabbitmq.tag:management")
	// The URL's user and password are wrong, so only the token can let it in.
	u = u.exporting("BOLTHOLE_URL=" + strings.Replace(v.AMQP(), "guest:guest", "nobody:"+wrongPassword, 1))
	u.sendsItHome(v, "--token-file", u.saves("token", l.ca.token(t, l.tomorrow, scopes...)+"\r\n"))
}

func (l *lockedNode) tokenRenewal(t *testing.T, v *brokertest.Vhost) {
	u := newUser(t, v).exporting("BOLTHOLE_TOKEN_COMMAND=cat token; cp next token")
	u.saves("next", l.ca.token(t, l.tomorrow, scopesFor(v)...))
	expired := l.ca.token(t, time.Now().Add(-time.Hour), scopesFor(v)...)
	u.saves("token", expired)
	u.run(exitDone, "queues").says("dlq") // several requests at once
	u.saves("token", expired)
	u.run(exitDone, "peek", "dlq", "--force", "--api", "http://"+refusingPort(t)).says("work")
}

func (l *lockedNode) wrongGuess(t *testing.T, v *brokertest.Vhost) {
	other := brokertest.New(t)
	other.Queue("dlq")
	v.Did(v.Admin.PutVhost(other.Name, rabbithole.VhostSettings{}))
	v.Did(v.Admin.UpdatePermissionsIn(other.Name, "guest", everyPermission))
	newUser(t, nil).run(exitFailed, "peek", "dlq", "--url", "amqp://"+usualTunnels(t, l.URL, other.API)+"/"+other.Name).
		says("but the management API is cluster", "Give both")
	newUser(t, other).run(exitFailed, "peek", "dlq", "--url", l.URL+"/"+other.Name).
		says("but the management API is cluster", "of the same broker")
}
