use IO::Socket::INET;

$| = 1;
my $server = IO::Socket::INET->new(LocalAddr => "127.0.0.1:8123", Listen => 5) or die $!;
while (my $client = $server->accept) {
    print "A client connected.\n";  # This would be fatal if the output were a closed pipe.
    print $client "hello\n";
}
