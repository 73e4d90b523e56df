package cluster

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

func (n *Node) openServer() error {
	listener, err := n.listen(grpcPort)
	if err != nil {
		return err
	}
	n.peers = &peers{node: n, byBoot: map[string]*peer{}}
	n.worker, n.leader = newWorker(n), &leader{node: n}
	n.server = grpc.NewServer(grpc.Creds(n.credentials()), grpc.MaxRecvMsgSize(maxMessageBytes), grpc.WaitForHandlers(true),
		grpc.ConnectionTimeout(pingTimeout), grpc.StaticStreamWindowSize(windowBytes), grpc.StaticConnWindowSize(windowBytes),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: 2 * time.Second, Timeout: pingTimeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingInterval / 2}), grpc.UnaryInterceptor(recovering))
	messages.RegisterPeerServer(n.server, peerServer{Node: n})
	messages.RegisterResultsServer(n.server, resultsServer{node: n})
	messages.RegisterControlServer(n.server, controlServer{leader: n.leader})
	go n.server.Serve(listener) //nolint:errcheck // It returns when it is stopped.
	n.closers = append(n.closers, func() error {
		n.server.Stop()
		n.worker.close()
		return nil
	})
	return nil
}

// recovering keeps a call that panics from taking every job on the node with it.
func recovering(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (reply any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = status.Errorf(codes.Internal, "panic in %s: %v", info.FullMethod, cause)
		}
	}()
	return handle(ctx, request)
}

// peerServer answers other nodes.
type peerServer struct {
	messages.UnimplementedPeerServer
	*Node
}

func (s peerServer) Link(stream messages.Peer_LinkServer) error {
	for {
		frame, err := stream.Recv()
		if err != nil {
			return err
		}
		for _, envelope := range frame.Envelopes {
			s.worker.deliver(envelope.To, unwrap(envelope))
		}
	}
}

func (s peerServer) Probe(ctx context.Context, request *messages.ProbeRequest) (*messages.ProbeReply, error) {
	reply, peers := new(messages.ProbeReply), map[string]member{}
	for _, m := range request.Peers {
		peers[m.Id] = member{Member: m}
	}
	answers := s.describe(ctx, peers)
	for id := range peers {
		if answers[id] == nil {
			reply.Unreachable = append(reply.Unreachable, id)
		}
	}
	job, err := s.Compile(request.Spec)
	if err == nil {
		err = checkProofs(request.Paths)
	}
	if err != nil {
		reply.Objection = err.Error()
	} else {
		reply.Plan = job.Explain()
	}
	return reply, nil
}

func (s peerServer) Deploy(_ context.Context, deployment *messages.Deployment) (*emptypb.Empty, error) {
	return nil, s.worker.deploy(deployment)
}

func (s peerServer) Check(_ context.Context, ref *messages.GenerationRef) (*emptypb.Empty, error) {
	if err := s.worker.check(ref); err != nil {
		return nil, status.Error(codes.Aborted, err.Error())
	}
	return nil, nil
}

func (s peerServer) Retire(_ context.Context, ref *messages.GenerationRef) (*emptypb.Empty, error) {
	s.worker.retire(ref.JobId, ref.Generation)
	return nil, nil
}

func (s peerServer) PutChunks(ctx context.Context, set *messages.ChunkSet) (*emptypb.Empty, error) {
	capture := new(snapshot.Capture)
	for i, ref := range set.Refs {
		if err := snapshot.Verify(ref, set.Data[i]); err != nil {
			return nil, err
		}
		capture.Chunks = append(capture.Chunks, snapshot.Chunk{Ref: ref, Data: set.Data[i]})
	}
	_, err := s.store.Chunks(set.JobId).Put(ctx, capture)
	return nil, err
}

func (s peerServer) GetChunk(ctx context.Context, set *messages.ChunkSet) (*messages.ChunkSet, error) {
	data, err := s.store.Chunks(set.JobId).Get(ctx, set.Refs[0], nil)
	return &messages.ChunkSet{Data: [][]byte{data}}, err
}

func (s peerServer) Describe(context.Context, *emptypb.Empty) (*messages.Description, error) {
	instance := s.consensus.current.Load()
	term, err := strconv.ParseUint(instance.Stats()["last_log_term"], 10, 64)
	return &messages.Description{Cluster: s.consensus.affiliation(), Sees: slices.Sorted(maps.Keys(s.gossip.alive())),
		Leader: s.consensus.leaderID(), LastTerm: term, LastIndex: instance.LastIndex()}, err
}

func (s peerServer) TakeOver(ctx context.Context, _ *emptypb.Empty) (*emptypb.Empty, error) {
	return nil, s.takeOver(ctx)
}

// Dismiss leaves the data directory as that of a new node, with nothing of the cluster's in it.
func (s peerServer) Dismiss(context.Context, *emptypb.Empty) (*emptypb.Empty, error) {
	defer s.dismiss()
	for _, job := range s.consensus.catalog().GetJobs() {
		s.logFailure("could not delete snapshots", s.store.Chunks(job.Record.Id).Keep(nil))
	}
	return nil, s.store.SaveRecord(nodeRecordName, &messages.NodeRecord{Id: randomID()})
}
