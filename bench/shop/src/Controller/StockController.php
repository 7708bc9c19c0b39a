<?php

declare(strict_types=1);

namespace App\Controller;

use App\Inventory\Forecast;
use App\Model\Product;
use Lattice\Http\{Controller, Response};

final class StockController extends Controller
{
    public function show(int $id): Response
    {
        $product = Product::find($id);
        $daysLeft = (new Forecast())->daysLeft($product);
        return Response::json(['id' => $id, 'stock' => $product->stock, 'days_left' => $daysLeft]);
    }
}
