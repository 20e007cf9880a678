package broker

import (
	"errors"
	"fmt"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

func TestARefusedPublishIsNotHiddenByAnotherJobs(t *testing.T) {
	user := &server.User{Username: "node", Password: "secret", Permissions: &server.Permissions{Publish: &server.SubjectPermission{Deny: []string{"denied.>"}}}}
	s, err := server.NewServer(&server.Options{DontListen: true, NoSigs: true, Users: []*server.User{user}})
	if err != nil {
		t.Fatal(err)
	}
	s.Start()
	defer s.Shutdown()
	conn, err := ConnectInProcess(s, nats.UserInfo(user.Username, user.Password))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	for subject, want := range map[string]string{"denied.own": "this user has no permission to publish to denied.own", "allowed": "<nil>"} {
		got := conn.sendChecked(t.Context(), subject, func() error {
			return errors.Join(conn.nc.Publish(subject, nil), conn.nc.Publish("denied.other", nil))
		})
		if fmt.Sprint(got) != want {
			t.Errorf("a publish to %s gave %v, want %s", subject, got, want)
		}
	}
}
