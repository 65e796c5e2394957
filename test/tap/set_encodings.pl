# Exact sets keep texts apart in any server encoding, also those that UTF-8 has no form for.

use strict;
use warnings;

use HllTest qw(new_node query);
use Test::More;

my $node = new_node('main', extra => [ '--encoding=UTF8', '--locale=C' ]);

# In EUC_JP and EUC_TW, both texts of a pair convert to one character. WIN1252 leaves 0x81 undefined.
my %texts = (EUC_JP => 'adf0, a2e2, 8fa2b7', EUC_TW => 'c4a1, 8ea1c4a1, 61', WIN1252 => '81, 80, ff81', LATIN1 => 'ff, e9, 61');
for my $encoding (sort keys %texts)
{
	my $database = lc $encoding;
	query($node, "CREATE DATABASE $database ENCODING '$encoding' TEMPLATE template0");
	my $output = query($node, <<"SQL", $database);
SET client_min_messages = warning;
CREATE EXTENSION hll;
CREATE TABLE words (side int, word text);
SELECT FROM hll_create_rollup('sides', 'SELECT side, count(DISTINCT word) AS words FROM words GROUP BY 1');
INSERT INTO words SELECT i % 2, convert_from(decode(hex, 'hex'), '$encoding') FROM unnest('{$texts{$encoding}}'::text[]) hex, generate_series(1, 9000) i;
SELECT string_agg(words::text, ' '), hll_refresh_rollup('sides') FROM sides;
ANALYZE words;
SET cpu_operator_cost = 20;
EXPLAIN SELECT DISTINCT word FROM words;
SELECT string_agg(encode(convert_to(word, '$encoding'), 'hex'), ' ' ORDER BY word) FROM (SELECT DISTINCT word FROM words) listed;
SQL
	like($output, qr/^3 3\|/m, "$encoding: the view counts three texts");
	my $listed = join ' ', sort split /, /, $texts{$encoding};
	like($output, qr/Members Of: words.*\n\Q$listed\E\z/s, "$encoding: a routed query gives them back");
}

is( query($node, q{SELECT hll_exact_agg(chr(233))}, 'latin1'),
	'\x2601000003010000000300000002c3a9', 'any other text is stored as UTF-8');

done_testing();
