# The guest's side of test_guards.py. Each line of input is a verb and its arguments, and gets one line in answer.
# It needs nothing but perl-base.
use strict;
use warnings;
use Socket;

use constant {PF_PACKET => 17, RAW_IP => 255, PIPELINED => 32};
$SIG{PIPE} = 'IGNORE';
$| = 1;

open(my $index, '<', '/sys/class/net/eth0/ifindex') or die "eth0: $!";
my $link = pack('S n i x12', PF_PACKET, 0, scalar <$index>);
my @held;

sub dial {
  socket(my $connection, PF_INET, SOCK_STREAM, 0) or die "socket: $!";
  connect($connection, pack_sockaddr_in(80, inet_aton($_[0]))) or die "connect: $!";
  return $connection;
}

sub request { "GET $_[1] HTTP/1.1\r\nHost: $_[0]\r\n\r\n" }

sub status {
  my ($connection) = @_;
  local $/ = "\r\n\r\n";
  my $head = <$connection> // return 'closed';
  read($connection, my $body, $1) if $head =~ /^content-length: (\d+)/mi;
  return (split ' ', $head)[1];
}

sub tally {
  my %counts;
  $counts{$_}++ for @_;
  return join ' ', map { "$_=$counts{$_}" } sort keys %counts;
}

my %verbs = (
  frames => sub {
    socket(my $raw, PF_PACKET, SOCK_RAW, 0) or die "socket: $!";
    send($raw, pack('H*', $_), 0, $link) or die "send: $!" for @_;
    return 'sent';
  },
  # The kernel gives each copy an identity of its own.
  copies => sub {
    my ($count, $packet) = ($_[0], pack('H*', $_[1]));
    socket(my $raw, PF_INET, SOCK_RAW, RAW_IP) or die "socket: $!";
    my $destination = pack_sockaddr_in(0, unpack('x16 a4', $packet));
    send($raw, $packet, 0, $destination) or die "send: $!" for 1 .. $count;
    return 'sent';
  },
  # One request on each of many connections, which stay open.
  hold => sub {
    my ($count, $address, $host) = @_;
    my @new = map { dial($address) } 1 .. $count;
    push @held, @new;
    syswrite($_, request($host, '/held')) for @new;
    return tally(map { status($_) } @new);
  },
  release => sub { @held = (); 'released' },
  # Many requests on one connection.
  get => sub {
    my ($count, $address, $host, $path) = @_;
    my ($connection, @statuses) = dial($address);
    while ((my $batch = $count - @statuses) > 0) {
      $batch = PIPELINED if $batch > PIPELINED;
      syswrite($connection, request($host, $path) x $batch);
      push @statuses, map { status($connection) } 1 .. $batch;
    }
    return tally(@statuses);
  },
);

while (my $line = <STDIN>) {
  my ($verb, @arguments) = $line =~ /[^ \n]+/g;
  print $verbs{$verb}->(@arguments), "\n";
}
