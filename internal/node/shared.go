package node

import (
	"context"
	"io"
	"strings"
)

// The variables through which one node serves every test process.
const (
	SharedURLEnv = "BOLTHOLE_TEST_URL"
	SharedAPIEnv = "BOLTHOLE_TEST_API"
	SharedCtlEnv = "BOLTHOLE_TEST_CTL" // Env, one variable a line
)

// FastStats makes the management API's figures follow the broker closely.
var FastStats = []string{"collect_statistics_interval = 500"}

// StartShared starts the node that tests share, and returns the variables that name it.
func StartShared(ctx context.Context, log io.Writer) (*Node, map[string]string, error) {
	n, err := Start(ctx, Options{
		Config: FastStats,
		Plugins: []string{
			"rabbitmq_shovel_management", "rabbitmq_consistent_hash_exchange", "rabbitmq_recent_history_exchange",
		},
		Log: log,
	})
	if err != nil {
		return nil, nil, err
	}
	return n, map[string]string{
		SharedURLEnv: n.URL(),
		SharedAPIEnv: n.API(),
		SharedCtlEnv: strings.Join(n.Env(), "\n"),
	}, nil
}
