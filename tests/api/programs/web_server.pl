# For a guest. /ws echoes WebSocket frames, /flood sends much and closes, and /endless begins an answer without a
# length. Any other request gets its own head and body back.
use IO::Socket::INET;

$SIG{CHLD} = 'IGNORE';
my $listener = IO::Socket::INET->new(LocalAddr => '127.0.0.1:8000', Listen => 9, ReuseAddr => 1) or die $!;
while (my $client = $listener->accept) {
  next if fork;
  my $head = do { local $/ = "\r\n\r\n"; <$client> };
  if ($head =~ m{^GET /ws}) {
    my ($key) = $head =~ /^Sec-WebSocket-Key: (\S+)/mi;
    my $digest = pack 'H40', `printf %s '${key}258EAFA5-E914-47DA-95CA-C5AB0DC85B11' | sha1sum`;
    my $accept = substr pack('u', $digest), 1, 27;
    $accept =~ tr{` -_}{AA-Za-z0-9+/};
    print $client "HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: $accept=\r\n\r\n";
    while (read $client, my $start, 6) {
      my ($kind, $length, $mask) = unpack 'CCa4', $start;
      read $client, my $data, $length &= 127;
      print $client pack('CC', $kind, $length), $data ^ substr($mask x 32, 0, $length);
      last if $kind == 0x88;
    }
  } elsif ($head =~ m{^GET /flood}) {
    print $client "HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n", 'x' x 500000;
  } elsif ($head =~ m{^GET /endless}) {
    print $client "HTTP/1.0 200 OK\r\n\r\nfirst\n";
    sleep;
  } else {
    read $client, my $body, $head =~ /^Content-Length: (\d+)/mi ? $1 : 0;
    print $client "HTTP/1.0 200 OK\r\nSet-Cookie: space_token=junk\r\nSet-Cookie: own=1\r\n\r\n$head$body";
  }
  exit;
}
