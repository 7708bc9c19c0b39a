<p><?= $this->money($product->price_cents) ?>, <?= round($rating, 1) ?> stars, seen <?= $views ?> times</p>
<?php if ($rank) : ?>
    <p>Number <?= $rank ?> among our bestsellers</p>
<?php endif ?>
<p><a href="/products/<?= $product->id ?>/recommendations">Similar products</a></p>
