package cli

import (
	"context"
	"errors"

	pretty "github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"github.com/millrace-engine/millrace/cluster"
	"github.com/millrace-engine/millrace/internal/console"
)

func nodesCommand() *cobra.Command {
	var format listFormat
	return askingCluster(format.addTo(&cobra.Command{
		Use:     "nodes",
		Short:   "List a cluster's nodes",
		Example: "  millrace nodes --server 127.0.0.1:8082",
		Args:    cobra.NoArgs,
	}), func(ctx context.Context, r remote, _ []string) error {
		nodes, err := r.Nodes(ctx)
		if err != nil {
			return err
		}
		return list(r.stdout(), format, nodes, pretty.Row{"name", "state", "role", "tasks", "address", "url", "id", "build"},
			func(n console.Node) pretty.Row {
				return pretty.Row{n.Name, n.State, n.Role, n.Tasks, n.Address, n.URL, n.ID, n.Build}
			})
	})
}

func leaveCommand() *cobra.Command {
	return askingCluster(&cobra.Command{
		Use:   "leave [NODE]",
		Short: "Take a node out of its cluster for good",
		Long: "Take a node, alive or dead, out of its cluster for good; by default, the node that is asked.\n" +
			"A live one first hands over its work and its copies of state, and then exits.",
		Example: "  millrace leave node3\n  millrace leave --server 127.0.0.1:8083",
		Args:    cobra.MaximumNArgs(1),
	}, func(ctx context.Context, r remote, args []string) error {
		name, err := r.nodeNamed(ctx, args)
		if err == nil {
			err = r.Leave(ctx, name)
		}
		if err == nil {
			r.say("Node %s has left the cluster.", name)
		}
		return err
	})
}

// nodeNamed returns the name in args, or else that of the node which is asked.
func (r remote) nodeNamed(ctx context.Context, args []string) (string, error) {
	if len(args) > 0 {
		return args[0], nil
	} else if r.HasSeveral() {
		return "", exitError{errors.New("any of several servers could be the one that is asked, so name the node that is to leave"), exitUsage}
	}
	nodes, err := r.Nodes(ctx)
	if err != nil {
		return "", err
	}
	for _, node := range nodes {
		// One that is kept out for having a member's name must not take that member out.
		if node.Self && node.Role != cluster.Joining {
			return node.Name, nil
		}
	}
	return "", errors.New("the node that was asked is not in a cluster, so it can just be stopped")
}

const recoveryRisk = "Whatever only the lost nodes knew is gone: a job can go back to an earlier epoch and publish some output again,\n" +
	"recent submits and cancels can be undone, and a job whose state had both copies on lost nodes waits for one of them."

func recoverCommand() *cobra.Command {
	return askingCluster(&cobra.Command{
		Use:   "recover",
		Short: "Give a cluster that has lost its quorum for good a new one",
		Long: "Give a cluster that has lost most of its voters a new quorum, from the survivor with the newest catalog.\n" +
			"Use it only if they are gone for good, and not just cut off: starting them again loses nothing.\n\n" + recoveryRisk,
		Example: "  millrace recover --server 127.0.0.1:8081\n  millrace leave node2 && millrace leave node3",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, r remote, _ []string) error {
		recovery, err := r.Recover(ctx)
		if err == nil {
			r.say("The cluster has a quorum again, with the catalog of %s.\n%s\n"+
				"Check `millrace jobs`, and remove each lost node with `millrace leave NODE`.", recovery.Survivor, recoveryRisk)
		}
		return err
	})
}
