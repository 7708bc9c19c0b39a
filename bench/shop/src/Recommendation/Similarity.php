<?php

declare(strict_types=1);

namespace App\Recommendation;

use App\Model\Product;

final class Similarity
{
    public function between(Product $a, Product $b): float
    {
        return 3 * $this->ofFeatures($a->features(), $b->features())
            + $this->ofWords($a->name, $b->name)
            + $this->ofPrices($a->price_cents, $b->price_cents);
    }

    /**
     * @param list<string> $a
     * @param list<string> $b
     */
    private function ofFeatures(array $a, array $b): float
    {
        return array_sum(array_map($this->ofWords(...), $a, $b)) / count($a);
    }

    private function ofWords(string $a, string $b): float
    {
        $distance = levenshtein(strtolower($a), strtolower($b));
        return 1 - $distance / max(strlen($a), strlen($b));
    }

    private function ofPrices(int $a, int $b): float
    {
        return $a < $b ? $a / $b : $b / $a;
    }
}
