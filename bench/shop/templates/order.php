<p>For <?= $this->escape($customer->name) ?></p>
<table>
    <?php foreach ($lines as ['product' => $product, 'quantity' => $quantity, 'rating' => $rating]) : ?>
        <tr>
            <td><?= $quantity ?> &times; <?= $this->escape($product->name) ?></td>
            <td><?= round($rating, 1) ?> stars</td>
            <td><?= $this->money($quantity * $product->price_cents) ?></td>
        </tr>
    <?php endforeach ?>
</table>
